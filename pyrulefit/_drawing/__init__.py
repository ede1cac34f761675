"""The colours, axes and text that all figures share."""
