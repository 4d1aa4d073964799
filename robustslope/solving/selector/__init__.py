"""Solve a selector: generate a linear program, polish to a vertex, branch if needed, certify."""
