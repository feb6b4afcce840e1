"""Questions asked of a grid. Each plans the tasks that it needs, and returns tidy tables."""
