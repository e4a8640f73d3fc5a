"""Tables in, matplotlib figures out. Computes no statistics."""
