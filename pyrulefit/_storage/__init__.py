"""The model file, its validation and migrations, and the export to R."""
