"""Growing rule sets, sampling their coefficients and pooling them."""
