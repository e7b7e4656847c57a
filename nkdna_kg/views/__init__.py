"""A domain as HTML and SVG, for the workbench and for the report alike."""
