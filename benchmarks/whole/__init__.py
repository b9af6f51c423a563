"""Every feature through every interface, on made-up inputs that nothing was tuned to."""
