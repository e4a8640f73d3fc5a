"""The readers behind `discrim.read`."""
