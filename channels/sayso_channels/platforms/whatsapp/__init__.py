"""WhatsApp, on the Cloud API."""
