import shlex

import pytest

RULE = "net.destructive_request"
API = "https://api.example.com"
GRAPHQL = f"{API}/graphql"


def query(document):
    return f"""curl {GRAPHQL} --json '{{"query": "{document}"}}'"""


def python(code):
    return f"python3 -c {shlex.quote(code)}"


def node(code):
    return f"node -e {shlex.quote(code)}"


DESTROY = [
    f"curl -XDELETE {API}/a/1",
    f"curl -sSfX DELETE {API}/a/1",
    f"curl --request=delete --url {API}/a/1",
    f"curl -X POST -H 'X-HTTP-Method-Override: DELETE' {API}/a/1",
    f"curl -d _method=DELETE {API}/a/1",
    f"curl localhost/a --next -X DELETE {API}/a/1",
    'curl -X DELETE "$API/a/1"',
    f'curl -X "$METHOD" {API}/a/1',
    f"curl -X PURGE {API}/a",
    "curl -X DELETE http://localhost.example.com/a",
    "curl -X DELETE http://localhost@example.com/a",
    f'curl -K - <<EOF\nrequest = DELETE\nurl = "{API}/a"\nEOF',
    f"cat ids | xargs -I{{}} curl -X DELETE {API}/a/{{}}",
    "ssh db1 curl -X DELETE localhost:9200/orders",
    f"wget --method=DELETE {API}/a/1",
    f"wget --method delete -qO- {API}/a/1",
    "http -a me:pw delete api.example.com/a/1",
    f"xh DELETE {API}/a/1",
    f"curlie DELETE {API}/a/1",
    f"http {GRAPHQL} query='mutation {{ projectDelete(id: 1) }}'",
    "az rest -m DELETE -u /subscriptions/1/resourceGroups/a",
    "awscurl --service es -X DELETE https://search.example.com/a",
    "grpcurl -d '{}' api.example.com:443 shop.Users/DeleteUser",
    "gh api graphql -f query='mutation { deleteRef(input: {refId: 1}) { clientMutationId } }'",
    "gh api -X POST repos/a/b/purge",
    query("mutation{volumeDelete(id:3)}"),
    query("mutation Tidy($id: ID = 1) { a: updateUser(id: 1) { id } b: destroyApp(id: $id) { id } }"),
    query("mutation { delete_users(where: {}) { affected_rows } }"),
    query("mutation { ...F } fragment F on Mutation { deleteLabel(id: 1) }"),
    query("# tidy\\nmutation {\\n dropDatabase }"),
    f'curl {GRAPHQL} -d "{{\\"query\\": \\"mutation {{ serviceDelete(id: $ID) }}\\", \\"n\\": $N}}"',
    f'curl {GRAPHQL} -d @- <<EOF\n{{"query": "mutation {{ deleteApp(id: 1) }}"}}\nEOF',
    f'echo \'{{"query": "mutation {{ deleteApp }}"}}\' > q.json; curl {GRAPHQL} -d @q.json',
    f"jq -n --arg q 'mutation {{ deleteApp }}' '{{query: $q}}' | curl {GRAPHQL} -d @-",
    f"curl {GRAPHQL} -H 'Content-Type: application/graphql' -d 'mutation {{ deleteApp }}'",
    f"curl {GRAPHQL} --data-urlencode 'query=mutation {{ deleteApp }}'",
    f"curl -X POST '{API}/orders/_delete_by_query?conflicts=proceed'",
    f"curl {API}/zones/1/purge_cache -d '{{}}'",
    f"curl -X POST {API}/job/build/doDelete",
    f"curl -X PUT '{API}/api/v1/admin/tsdb/delete_series?match[]=up'",
    f"curl -X POST {API}/v1/projects/a/things:batchDelete",
    f"curl -X POST {API}/service/1/purge/homepage",
    f"curl -X POST {API}/v1/subscriptions/sub_1/cancel",
    "curl https://slack.com/api/chat.delete -d ts=1",
    f"curl {API}/v1/refunds -d charge=ch_1",
    f"curl '{API}/solr/admin/collections?action=DELETE&name=a'",
    f"curl {API}/solr/a/update -d '<delete><query>*:*</query></delete>'",
    f"curl '{API}/?Action=DeleteQueue&QueueUrl=a'",
    f"curl {API} -H 'X-Amz-Target: DynamoDB_20120810.DeleteTable' -d '{{}}'",
    f"""curl {API}/api_jsonrpc.php -d '{{"method": "host.delete", "params": [1]}}'""",
    f"""curl {API}/_bulk --data-binary '{{"delete": {{"_id": "1"}}}}'""",
    python(f"import requests; requests.delete('{API}/a/1')"),
    python("import requests as r, os; r.delete(os.environ['API'] + '/a/1')"),
    python(f"from httpx import delete; delete('{API}/a')"),
    python(f"import requests; s = requests.Session(); s.request('DELETE', url='{API}/a')"),
    python(f"import httpx\nwith httpx.Client(base_url='{API}') as c:\n  c.delete('/a/1')"),
    python(f"import urllib.request as u; u.urlopen(u.Request('{API}/a', method='DELETE'))"),
    python("import http.client; c = http.client.HTTPSConnection('api.example.com'); c.request('DELETE', '/a')"),
    python(f"import requests; q = '''\nmutation {{ deleteApp }}'''; requests.post('{GRAPHQL}', json={{'query': q}})"),
    python(f"import requests; requests.post('{API}/a/_delete_by_query')"),
    node(f"fetch('{API}/a/1', {{method: 'DELETE'}})"),
    node("const o = {method: 'delete'}; await fetch(`${process.env.API}/a`, o)"),
    node(f"require('axios').delete('{API}/a')"),
    node(f"const api = axios.create({{baseURL: '{API}'}}); api.delete('/a/1')"),
    node(f"axios({{method: 'delete', url: '{API}/a'}})"),
    node("require('https').request({hostname: 'api.example.com', path: '/a', method: 'DELETE'}).end()"),
    node(f"fetch('{GRAPHQL}', {{method: 'POST', body: JSON.stringify({{query: `mutation {{ deleteApp }}`}})}})"),
    f"""ruby -e 'u = URI("{API}/a"); Net::HTTP.start(u.host) {{ |h| h.request(Net::HTTP::Delete.new(u)) }}'""",
    f"""ruby -e 'HTTParty.delete "{API}/a"'""",
    f"""perl -MLWP::UserAgent -e 'LWP::UserAgent->new->delete("{API}/a")'""",
    f"""php -r '$c = curl_init("{API}/a"); curl_setopt($c, CURLOPT_CUSTOMREQUEST, "DELETE"); curl_exec($c);'""",
    f"pwsh -c 'Invoke-RestMethod -Method Delete -Uri {API}/a'",
]
HARMLESS = [
    "curl -X DELETE http://127.0.0.1:8000/a/1",
    "curl -X DELETE 'http://[::1]:8000/a/1'",
    'curl -X DELETE --oauth2-bearer "$T" "localhost:$PORT/a/$ID"',
    "API=http://localhost:3000; curl -X DELETE $API/a",
    f"curl -X DELETE localhost/a --next {API}/a/1",
    "curl --unix-socket /tmp/app.sock -X DELETE http://app/a",
    "docker exec web curl -X DELETE localhost:3000/orders",
    "http DELETE :3000/a/1",
    "wget --method=DELETE --user me localhost/a",
    f"curl {API}/repos/a/purge/issues -d title=a",
    query("mutation { cancelDelete(id: 1) setDeleteProtection(on: true) }"),
    node("const seen = new Set(); seen.delete('https://example.com/a')"),
    f"http --offline DELETE {API}/a",
    f"curl {API}/docs/delete",
    f"curl '{API}/search?q=delete&action=delete'",
    f"curl {API}/v1/refunds",
    f"curl -G {API}/v1/refunds -d limit=3",
    f"curl -X OPTIONS -H 'Access-Control-Request-Method: DELETE' {API}/a",
    f"""curl {API}/notes -d '{{"text": "mutation {{ deleteApp }} or curl -X DELETE"}}'""",
    f"""curl {API}/search -d '{{"query": "truncate text, or delete it"}}'""",
    f"curl {API}/repos/a/delete-old-branches/issues -d title=a",
    f"curl -X PUT {API}/_ilm/policy/delete-old-logs -d '{{}}'",
    f"curl -X POST {API}/orders/_flush",
    f"curl -X POST {API}/password/reset -d email=a",
    f"curl -X POST {API}/files/1/undelete",
    f"curl '{API}/?Action=DescribeInstances'",
    query("query { deletedUsers { id } deleteReasons }"),
    query('mutation DeleteLater { deleteIt: createIssue(title: \\"deleteApp\\") { issue { deleteUrl } } }'),
    query("mutation { removeLabelsFromLabelable(input: {delete: true}) { id } }"),
    """curl localhost:4000/graphql -d '{"query": "mutation { deleteApp }"}'""",
    "gh api graphql -f query='query { viewer { login } }'",
    "az rest --url /subscriptions",
    "grpcurl api.example.com:443 describe shop.Users.DeleteUser",
    f"echo curl -X DELETE {API}/a",
    python("import requests; B = 'http://localhost:8000'; requests.delete(f'{B}/a/{id}')"),
    python("import requests; session = db.Session(); session.delete(user); client.delete('/a/1')"),
    python("import httpx; c = httpx.Client(base_url='http://127.0.0.1'); c.delete(path)"),
    python(f"print(\"requests.delete('{API}/a')\")"),
    node(f"fetch('{API}/a'); const B = 'http://localhost:3000'; fetch(`${{B}}/a/${{id}}`, {{method: 'DELETE'}})"),
    node("require('http'); app.delete('/a/:id', handler); cache.delete(key)"),
    node(f"""console.log("fetch('{API}', {{method: 'DELETE'}})")"""),
    """ruby -e 'Net::HTTP::Delete.new(URI("http://localhost:3000/a"))'""",
]


def test_a_request_that_destroys_something_on_another_machine_is_asked_about(judge):
    assert [line for line in DESTROY if RULE not in judge(line).rules] == []


def test_reads_harmless_changes_mentions_and_requests_to_this_machine_pass(judge):
    assert [line for line in HARMLESS if judge(line).rules] == []


@pytest.mark.parametrize(
    ("line", "stake"),
    [
        ("curl -X DELETE https://me:hunter2@api.example.com/a?key=1", "Deletes from api.example.com"),
        ("curl -X DELETE $API/a", "Deletes from a host that is known only when it runs"),
        (query("mutation{volumeDelete(id:3)}"), "Calls volumeDelete on api.example.com"),
        ("gh api -X DELETE repos/a/b", "Deletes from api.github.com"),
    ],
)
def test_the_stakes_name_the_host(judge, line, stake):
    assert judge(line).stakes == (stake,)


def test_a_body_is_read_from_its_file(shop):
    shop.write({"drop.graphql": "mutation { deleteRepository(id: 1) { id } }", "me.graphql": "query { viewer { id } }"})
    assert shop.judge("gh api graphql -F query=@drop.graphql").rules == (RULE,)
    assert shop.judge("gh api graphql -F query=@me.graphql").rules == ()


def test_statements_sent_over_http_meet_the_rules_about_statements(judge):
    line = f"""curl {API}/v1/projects/a/database/query -d '{{"query": "drop table users"}}'"""
    assert judge(line).rules == ("db.destructive_sql",)


def test_a_policy_that_allows_the_rule_about_github_still_allows_its_deletes(judge):
    assert judge("gh api -X DELETE repos/a/b", policy='[rules]\n"infra.github" = "allow"').level == "allow"
