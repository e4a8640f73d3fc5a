"""Tables and figures as text, HTML, Markdown and LaTeX. Computes no statistics."""
