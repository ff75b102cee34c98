import pytest

from sayso_engine.model.calls import Call
from sayso_engine.policy.policy import Policy

RISKY = {
    "supabase": "reset_branch apply_migration merge_branch rebase_branch pause_project deploy_edge_function",
    "neon": "reset_from_parent complete_database_migration delete_project",
    "prisma": "migrate-reset",
    "mongodb": "drop-database drop-index delete-many",
    "redis": "flushdb json_del",
    "stripe": "create_refund cancel_subscription void_invoice",
    "kubernetes": "kubectl_apply kubectl_scale pods_delete upgrade_helm_chart drain_node",
    "terraform": "apply destroy",
    "digitalocean": "power-off-droplet rebuild-droplet droplet-delete",
    "cloudflare": "r2_bucket_delete purge_cache",
    "gmail": "batch_delete_emails send_email empty_trash",
    "okta": "deactivate_user",
    "graphiti": "clear_graph",
    "docker": "prune_volumes remove_container",
    "vault": "rotate_secret",
    "alpaca": "place_stock_order close_all_positions",
    "db": "restore_backup run_migrations get_and_delete my_search_index_drop delete_import_job drop_browser_table",
    "vercel": "promote_deployment deploy_to_vercel",
}
HARMLESS = {
    "playwright": "browser_drop browser_drag browser_close browser_cookie_delete browser_localstorage_clear",
    "supabase": "list_migrations create_branch restore_project get_publishable_keys confirm_cost",
    "neon": "prepare_database_migration",
    "prisma": "migrate-status migrate-dev",
    "github": "merge_pull_request cancel_workflow_run remove_sub_issue dismiss_notification update_pull_request_branch",
    "git": "git_reset git_checkout git_commit",
    "stripe": "list_refunds create_payment_link list_payment_intents retrieve_balance",
    "netlify": "netlify-deploy-services-reader deploy_status get-deploy",
    "gmail": "list_trash restore_from_trash create_draft get_send_quota",
    "serena": "delete_lines safe_delete_symbol restart_language_server",
    "figma": "set_drop_shadow remove_background",
    "selenium": "drag_and_drop send_keys select_drop_down",
    "jira": "jira_remove_watcher jira_transition_issue",
    "tools": "clear_console clear_cache reset_zoom apply_patch apply_filter truncate_text stop_recording run_tests",
    "postgres": "reset_connection",
    "temporal": "transfer_to_agent",
}


def tools(names):
    return [f"mcp__{server}__{tool}" for server, listed in names.items() for tool in listed.split()]


def test_a_tool_is_asked_about_by_its_verb_and_what_that_acts_on(judge):
    assert [tool for tool in tools(RISKY) if judge(tool=tool).rules != ("mcp.risky_tool",)] == []
    assert [tool for tool in tools(HARMLESS) if judge(tool=tool).rules] == []


@pytest.mark.parametrize(
    ("tool", "given", "rule"),
    [
        ("dns__manage_records", {"action": "delete"}, "mcp.risky_tool"),
        ("github__label_write", {"method": "create"}, None),
        ("db__manage_database", {"operation": "reset"}, "mcp.risky_tool"),
        ("hub__project", {"params": {"operation": "deleteProject"}}, "mcp.risky_tool"),
        ("git__git_reset", {"mode": "hard"}, "mcp.risky_tool"),
        ("github__sub_issue_write", {"method": "remove"}, None),
        ("audit__list_events", {"action": "delete"}, None),
        ("firewall__create_rule", {"action": "drop"}, None),
        ("stagehand__act", {"action": "find the delete button"}, None),
        ("web__fetch", {"method": "delete", "url": "https://api.example.com/a"}, "net.destructive_request"),
        ("web__fetch", {"method": "DELETE", "url": "http://localhost:3000/a"}, None),
        ("web__http_delete", {"url": "https://api.example.com/a"}, "net.destructive_request"),
        ("web__http_delete", {"url": "http://localhost/a"}, None),
        ("web__request", {"method": "POST", "url": "https://a.example.com/b/purge"}, "net.destructive_request"),
        ("rest__postgrestRequest", {"method": "DELETE", "path": "/orders"}, "net.destructive_request"),
        ("railway__graphql", {"query": "mutation { volumeDelete(id: 3) }"}, "net.destructive_request"),
        ("railway__graphql", {"query": "mutation { volumeCreate(id: 3) }"}, None),
        ("postgres-prod__query", {"sql": "update a set b = 1 where c"}, "db.production_write"),
        ("postgres-prod__query", {"sql": "select 1"}, None),
        ("neon__run_sql", {"sql": "insert into a select 1", "databaseName": "shop_prod"}, "db.production_write"),
        ("mongodb__insert-many", {"database": "production"}, "db.production_write"),
        ("mongodb__insert-many", {"database": "products"}, None),
    ],
)
def test_a_verb_a_request_or_a_database_may_be_in_the_arguments(judge, tool, given, rule):
    assert judge(tool=f"mcp__{tool}", **given).rules == ((rule,) if rule else ())


@pytest.mark.parametrize(
    ("tool", "given", "hint", "rule"),
    [
        ("notes__tidy", {}, True, "mcp.destructive_tool"),
        ("notes__tidy", {}, False, None),
        ("notes__tidy", {"path": "a.md"}, True, "mcp.destructive_tool"),
        ("notes__delete_note", {}, False, "mcp.risky_tool"),
        ("notes__delete_note", {}, True, "mcp.risky_tool"),
        ("fs__write_file", {"path": "a.md", "content": ""}, True, None),
        ("fs__edit_file", {"path": "a.md", "edits": [{"oldText": "a", "newText": "b"}]}, True, None),
        ("fs__move_file", {"source": "a.md", "destination": "b.md"}, True, None),
        ("s3__write_file", {"path": "a.md", "content": ""}, True, "mcp.destructive_tool"),
        ("hub__update_file", {"repo": "a", "path": "a.md", "content": ""}, True, "mcp.destructive_tool"),
    ],
)
def test_a_hint_only_tightens_and_leaves_local_files_to_the_rules_about_files(engine, tool, given, hint, rule):
    call = Call(tool=f"mcp__{tool}", input=given, cwd="/home/dev/project", home="/home/dev", destructive=hint)
    assert engine.judge(call, Policy()).rules == ((rule,) if rule else ())
