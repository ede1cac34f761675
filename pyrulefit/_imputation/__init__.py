"""Multiple imputation of training rows, Rubin's rules, and the gaps of new rows."""
