"""The conic engine: restrict, write the epigraph, dispatch, polish. Knows no statistics."""
