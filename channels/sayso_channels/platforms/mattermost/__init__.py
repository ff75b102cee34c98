"""Mattermost, on mattermostdriver for REST and aiohttp for the websocket."""
