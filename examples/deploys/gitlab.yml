# Deploys a commit once two people have allowed it, neither of whom pushed it. Copy it to .gitlab-ci.yml.
workflow:
  rules:
    - if: $CI_COMMIT_BRANCH == "main"

variables:
  SAYSO_URL: https://sayso.example.org

default:
  # Built from Sayso's deploy/Dockerfile. For the deploy job, build one on top of it that has your tools.
  image:
    name: $CI_REGISTRY/acme/sayso:0.1.0
    entrypoint: [""]

ask:
  stage: test
  timeout: 40m
  id_tokens:
    SAYSO_TOKEN:
      aud: sayso
  variables:
    GIT_STRATEGY: none
  script:
    - >-
      sayso ask "Deploy $CI_PROJECT_PATH to production?" --topic prod-deploy --subject "$CI_COMMIT_SHA"
      --detail "$CI_COMMIT_TITLE" --link "$CI_PIPELINE_URL" --timeout 30m --receipt receipt.jwt
    # The next job may run as another user.
    - chmod a+r receipt.jwt
  artifacts:
    paths: [receipt.jwt]
    access: none
    expire_in: 1 day

deploy:
  stage: deploy
  needs: [ask]
  # Protect this environment, and give the deploy's credentials to it alone.
  environment: production
  resource_group: production
  id_tokens:
    SAYSO_TOKEN:
      aud: sayso
  script:
    - >-
      sayso verify receipt.jwt --subject "$CI_COMMIT_SHA" --topic prod-deploy --min-approvers 2
      --jwks sayso-jwks.json --once
    - ./deploy.sh
