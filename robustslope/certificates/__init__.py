"""Whether a point is the answer. A certificate takes a problem and a point, and no engine."""
