"""What is suspect in the training data, in the model's assumptions, or in new rows."""
