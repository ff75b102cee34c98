apiVersion: v2
name: sayso
description: Puts an AI agent's risky calls before people in chat, and waits for their answer.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
