"""What is kept on disk: run folders and shared base sessions."""
