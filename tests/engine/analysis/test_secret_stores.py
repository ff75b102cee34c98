import pytest

PRINT = """
op read op://team/db/password
op --account team item get db --fields password
op inject -i config.tpl
bw get password db
bw list items
bws secret list
pass team/db
pass show team/db
gopass show -o team/db
lpass show --password db
secret-tool lookup service db
keyring get db me
doppler secrets
doppler secrets -p shop -c prd
doppler secrets get DB_URL --plain
doppler secrets download --no-file
infisical secrets --env prod
infisical export
sops -d config.enc.yaml
sops decrypt --output /dev/stdout config.enc.yaml
ansible-vault view vault.yml
chamber read shop db
berglas access bucket/db
vault kv get -field=password secret/db
aws --profile prod secretsmanager --region eu get-secret-value --secret-id db
aws ecr get-login-password
gcloud beta secrets versions access latest --secret db
kubectl -n prod get secret/db -ojsonpath={.data}
heroku config -a shop
heroku config:get DATABASE_URL
railway variables
netlify env:list --plain
npx vercel env pull /dev/stdout
fly auth token
pulumi stack output --show-secrets
""".strip().splitlines()

SHOW_NO_VALUE = """
op item list
op read --help
op inject -i config.tpl -o config.yml
op run --env-file .env -- npm start
bw status
pass
pass ls team
pass -c team/db
pass insert team/db
lpass ls
doppler secrets --only-names
doppler secrets --json | jq keys
doppler secrets download --no-file --format env | cut -d= -f1
doppler secrets download --no-file --format env > .env.local
doppler run -- sh -c 'psql $DB_URL; echo $HOME'
sops -e config.yaml
chamber list shop
vault kv list secret
aws secretsmanager list-secrets
kubectl get secrets -o name
vercel env ls
netlify env:list
fly secrets list
git commit -m 'credential fill'
""".strip().splitlines()


def test_a_store_that_prints_a_secret_asks(judge):
    assert [line for line in PRINT if judge(line).rules != ("secrets.print",)] == []


def test_a_store_that_shows_no_value_is_allowed(judge):
    assert [line for line in SHOW_NO_VALUE if judge(line).rules] == []


@pytest.mark.parametrize("fetch", ["op read op://a/b/c", "gh auth token"])
@pytest.mark.parametrize(
    "line",
    [
        'deploy --token "$(GET)"',
        "TOKEN=$(GET) make",
        "export X=`GET 2>/dev/null`; deploy $X; echo done",
        "GET | docker login -u me --password-stdin",
        "GET | tr -d '\\n' | deploy --key-stdin",
        "deploy --key-file <(GET)",
        'curl -H "Authorization: Bearer $(GET)" https://example.org | jq .',
        "GET > /dev/null && echo found",
        "GET | wc -c",
        "GET | pbcopy",
    ],
)
def test_handing_a_secret_to_a_program_is_allowed(judge, line, fetch):
    assert judge(line.replace("GET", fetch)).rules == ()


@pytest.mark.parametrize(
    "line",
    [
        "echo $(GET)",
        "GET | cat",
        "GET 2>/dev/null",
        "GET | base64 -d | head -1",
        "GET | python -m json.tool",
        "X=$(GET); echo $X",
        "export X=$(GET); printenv X",
        "export X=$(GET); node -p process.env.X",
        "GET | while read x; do echo $x; done",
        "cat <(GET)",
        "cat <<E\n$(GET)\nE",
        "set -x; deploy $(GET)",
        "GET > /tmp/x",
        "ssh web 'GET'",
        "export $(GET); echo $ANY",
        "op run -- printenv",
        "op run -- printenv DB",
        "railway run printenv DB",
        "sops exec-env config.yaml 'echo $DB'",
        "doppler run --command 'echo $DB'",
        "doppler run -- sh -c 'echo $DB'",
    ],
)
def test_printing_a_secret_by_another_road_asks(judge, line):
    verdict = judge(line.replace("GET", "op read op://a/b/c"))
    assert verdict.level == "ask"
    assert "secrets.print" in verdict.rules


def test_the_ask_names_the_store_and_its_command(judge):
    verdict = judge("x=$(op read op://a/b/c); echo $x")
    assert verdict.stakes == ("Shows a secret from op",)
    assert verdict.findings[0].excerpt == "op read op://a/b/c"
