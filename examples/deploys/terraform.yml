# Applies a Terraform plan once two people have read and allowed it, neither of whom pushed.
# Copy it to .github/workflows/. For `acme/sayso` and its tag, name your copy of Sayso's repository and a commit.
#
# The plan file holds secrets in the clear, and whoever can read the repository can download its artifacts.
# Use this only in a private repository whose readers may know them, or pass the file through a bucket of your own.
name: Terraform

on:
  push:
    branches: [main]

permissions: {}

concurrency: terraform

env:
  TF_IN_AUTOMATION: "1"
  TF_INPUT: "0"

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 50
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # Both jobs need the same version, to word the plan alike. The wrapper may add to what Terraform prints.
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: 1.15.5
          terraform_wrapper: false

      # Sign in to your cloud here, with a role that can read and take the state's lock, and no more.

      - name: Plan
        run: |
          terraform init
          terraform plan -out=tfplan
          terraform show -no-color tfplan > plan.txt

      - uses: acme/sayso/actions/ask@v0.1.0
        with:
          url: ${{ vars.SAYSO_URL }}
          title: Apply this plan of ${{ github.repository }} to production?
          topic: prod-terraform
          file: plan.txt

      - uses: actions/upload-artifact@v4
        with:
          name: plan
          path: |
            tfplan
            receipt.jwt
          if-no-files-found: error
          overwrite: true
          retention-days: 1

  apply:
    needs: plan
    runs-on: ubuntu-24.04
    # Give the role that can write to this environment alone, and let only main use it.
    environment: production
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: 1.15.5
          terraform_wrapper: false

      # Outside the workspace, so that nothing from the other job can replace a file of the commit.
      - uses: actions/download-artifact@v4
        with:
          name: plan
          path: ${{ runner.temp }}/asked

      # Sign in to your cloud here.

      # A text that came from the other job would say nothing about this plan file.
      - name: Word the plan again
        run: |
          terraform init
          terraform show -no-color "$RUNNER_TEMP/asked/tfplan" > plan.txt

      - uses: acme/sayso/actions/verify@v0.1.0
        with:
          url: ${{ vars.SAYSO_URL }}
          receipt: ${{ runner.temp }}/asked/receipt.jwt
          file: plan.txt
          topic: prod-terraform
          min-approvers: 2
          jwks: sayso-jwks.json

      - name: Apply
        run: terraform apply "$RUNNER_TEMP/asked/tfplan"
