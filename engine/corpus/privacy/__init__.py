"""Mask contact details and secrets in chats and mail."""
