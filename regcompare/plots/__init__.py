"""Pictures of results. They fit nothing, and Matplotlib loads on first use."""
