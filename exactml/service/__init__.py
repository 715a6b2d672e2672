"""The HTTP service. The server's process only passes bytes along: workers read files and solve."""
