# Deploys a commit once two people have allowed it, neither of whom pushed it.
# Copy it to .github/workflows/. For `acme/sayso` and its tag, name your copy of Sayso's repository and a commit.
name: Deploy

on:
  push:
    branches: [main]

permissions: {}

jobs:
  ask:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    permissions:
      id-token: write
    steps:
      - uses: acme/sayso/actions/ask@v0.1.0
        with:
          url: ${{ vars.SAYSO_URL }}
          title: Deploy ${{ github.repository }} to production?
          topic: prod-deploy
          subject: ${{ github.sha }}
          detail: ${{ github.event.head_commit.message }}
          fields: |
            Changes=${{ github.event.compare }}

      # A job output will not do: GitHub drops one that it has masked, and logs one that it has not.
      - uses: actions/upload-artifact@v4
        with:
          name: receipt
          path: receipt.jwt
          if-no-files-found: error
          overwrite: true
          retention-days: 1

  deploy:
    needs: ask
    runs-on: ubuntu-24.04
    # Give the deploy's credentials to this environment alone, and let only main use it.
    environment: production
    concurrency: production
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # Outside the workspace, so that nothing from the other job can replace a file of the commit.
      - uses: actions/download-artifact@v4
        with:
          name: receipt
          path: ${{ runner.temp }}/asked

      - uses: acme/sayso/actions/verify@v0.1.0
        with:
          url: ${{ vars.SAYSO_URL }}
          receipt: ${{ runner.temp }}/asked/receipt.jwt
          subject: ${{ github.sha }}
          topic: prod-deploy
          min-approvers: 2
          jwks: sayso-jwks.json

      - run: ./deploy.sh
