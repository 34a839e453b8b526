"""The build, and the toolkit with which chapters write figures, words and pages."""
