"""The PCS document: evidence is gathered once, written up as one structure, and rendered as HTML or Markdown."""
