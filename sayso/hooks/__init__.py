"""Agents' hooks: the forwarder that an agent runs, and each agent's payloads and replies."""
