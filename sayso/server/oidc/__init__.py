"""OpenID Connect: an issuer's public keys, and the identity tokens that they sign."""
