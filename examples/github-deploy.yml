# Deploys only once a person has allowed it. The job installs nothing.
#
# 1. Copy this file to .github/workflows/, and commit the client: sayso client > .github/sayso_client.py
# 2. Set the variable SAYSO_URL to your gateway, and the secret SAYSO_TOKEN to the output of:
#    sayso token create deploys --topic prod-deploy
name: Deploy

on:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  deploy:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4

      - name: Ask for approval
        working-directory: .github
        env:
          SAYSO_URL: ${{ vars.SAYSO_URL }}
          SAYSO_TOKEN: ${{ secrets.SAYSO_TOKEN }}
        # With `exec`, the signal that cancels the job reaches the client, which cancels the Ask.
        run: |
          exec python3 - <<'PYTHON'
          import sys
          from os import environ as env

          from sayso_client import Client, Denied

          try:
              answer = Client().ask(
                  f"Deploy {env['GITHUB_REPOSITORY']} to production?",
                  topic="prod-deploy",
                  fields={"Commit": env["GITHUB_SHA"], "Pushed by": env["GITHUB_ACTOR"]},
                  link=f"{env['GITHUB_SERVER_URL']}/{env['GITHUB_REPOSITORY']}/actions/runs/{env['GITHUB_RUN_ID']}",
                  timeout="30m",
              )
          except KeyboardInterrupt:
              sys.exit("Not deploying. The job was cancelled.")
          except Denied as error:
              sys.exit(f"Not deploying. {error}")
          if not answer:
              sys.exit(f"Not deploying: {answer.state}. {answer.reason}")
          PYTHON

      - name: Deploy
        run: ./deploy.sh
