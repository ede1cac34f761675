"""What a row is, which units are independent, and the variance that follows."""
