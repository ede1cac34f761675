"""The default recipe, which "auto" stands for."""
