"""The layer above the selectors' two engines: the lift, branching on signs, and refinement."""
