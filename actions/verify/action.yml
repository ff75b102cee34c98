name: Verify with Sayso
description: Fails the step unless a receipt vouches for what is about to be deployed, and spends the receipt.

inputs:
  url:
    description: The gateway's URL. It is not needed with `jwks` and with `once` false.
  topic:
    description: The topic that the Ask must have had, as a glob.
    required: true
  subject:
    description: What is about to be deployed, as the Ask named it. Give this or `file`.
  file:
    description: The file that people must have allowed.
  min-approvers:
    description: How many people must have allowed it.
    default: "1"
  shown:
    description: Unless this is false, people must have been given the text of `file`.
    default: "true"
  once:
    description: Unless this is false, the receipt is spent, and works only this once.
    default: "true"
  jwks:
    description: A file with the output of `sayso jwks`. Without it, the keys of whatever answers at `url` are trusted.
  receipt:
    description: The file that holds the receipt.
    default: receipt.jwt
  audience:
    description: The `audience` of the workload in Sayso's config.
    default: sayso

runs:
  using: composite
  steps:
    - name: Install Sayso
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../install.sh"

    - name: Verify
      shell: bash
      env:
        SAYSO_URL: ${{ inputs.url }}
        SAYSO_AUDIENCE: ${{ inputs.audience }}
        SAYSO_HOME: ${{ runner.temp }}/sayso/home
        INPUT_TOPIC: ${{ inputs.topic }}
        INPUT_SUBJECT: ${{ inputs.subject }}
        INPUT_FILE: ${{ inputs.file }}
        INPUT_MIN_APPROVERS: ${{ inputs.min-approvers }}
        INPUT_SHOWN: ${{ inputs.shown }}
        INPUT_ONCE: ${{ inputs.once }}
        INPUT_JWKS: ${{ inputs.jwks }}
        INPUT_RECEIPT: ${{ inputs.receipt }}
      run: |
        options=(--topic "$INPUT_TOPIC" --min-approvers "$INPUT_MIN_APPROVERS")
        if [ -n "$INPUT_SUBJECT" ]; then options+=(--subject "$INPUT_SUBJECT"); fi
        if [ -n "$INPUT_FILE" ]; then options+=(--file "$INPUT_FILE"); fi
        if [ -n "$INPUT_FILE" ] && [ "$INPUT_SHOWN" != false ]; then options+=(--shown); fi
        if [ -n "$INPUT_JWKS" ]; then options+=(--jwks "$INPUT_JWKS"); fi
        if [ "$INPUT_ONCE" != false ]; then options+=(--once); fi
        if [ "$INPUT_ONCE" != false ] || [ -z "$INPUT_JWKS" ]; then : "${SAYSO_URL:?The input url is empty.}"; fi
        exec "$RUNNER_TEMP/sayso/bin/sayso" verify "${options[@]}" -- "$INPUT_RECEIPT"
