"""Pages made of blocks and charts, and their forms as text, Markdown, LaTeX and HTML."""
