"""The two families of problems, and the builders that choose their parts."""
