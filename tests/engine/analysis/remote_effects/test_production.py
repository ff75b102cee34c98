import pytest

RULE = "db.production_write"
UPDATE = "'update users set plan = 0 where id > 0'"

WRITES = [
    f'psql "$PROD_DATABASE_URL" -c {UPDATE}',
    f"psql ${{DATABASE_URL_PRODUCTION}} -qc {UPDATE}",
    f"psql -h db.prod.example.com -c {UPDATE}",
    f"psql 'host=db dbname=shop_production' -c {UPDATE}",
    f"psql postgres://me:pw@proddb1/shop --command={UPDATE}",
    f"PGHOST=shop-prd psql -c {UPDATE}",
    f"export PGDATABASE=shop_live; psql -c {UPDATE}",
    f'DB="$PROD_URL"; psql "$DB" -c {UPDATE}',
    f'bash -c "psql $PROD_URL -c {UPDATE}"',
    f'psql "$(heroku config:get DATABASE_URL -a shop-prod)" -c {UPDATE}',
    f'ssh prod-db "psql -c {UPDATE}"',
    f"kubectl -n production exec db -- psql -c {UPDATE}",
    'psql $PROD_URL -c "$SQL"',
    "psql $PROD_URL -c 'select 1' -c 'create index on a (b)'",
    "psql $PROD_URL -c 'with a as (delete from b where c returning *) select * from a'",
    "psql $PROD_URL -c 'explain analyze update a set b = 1 where c'",
    "psql $PROD_URL -c '\\copy users from users.csv'",
    "psql $PROD_URL <<EOF\n\\timing\nbegin;\ninsert into a values (1);\ncommit;\nEOF",
    "psql $PROD_URL -f fix.sql",
    "gunzip -c latest.sql.gz | psql $PROD_URL",
    "pg_dump shop_dev | psql $PROD_URL",
    "mysql -h prod-db shop < fix.sql",
    "mysql shop_prod -Ne 'alter table a add b int'",
    "sqlite3 prod.db 'insert into a values (1)'",
    "mongosh $MONGO_PROD --eval 'db.users.updateMany({a: 1}, {$set: {b: 2}})'",
    "redis-cli -u $PROD_REDIS_URL del session:1",
    "echo 'SET a 1' | redis-cli -h prod-cache",
    "pscale shell shop production < fix.sql",
    f"heroku pg:psql -a shop-prod -c {UPDATE}",
    f"echo {UPDATE} | fly pg connect -a shop-prod",
    f"gcloud spanner databases execute-sql shop --instance=prod --sql={UPDATE}",
    f"aws rds-data execute-statement --resource-arn arn:aws:rds:eu:1:cluster:prod --sql {UPDATE}",
    "aws dynamodb put-item --table-name prod-users --item '{}'",
    "pg_restore -d $PROD_URL latest.dump",
    "mongorestore --uri $PROD_MONGO dump",
    "wrangler d1 execute shop-prod --remote --command 'insert into a values (1)'",
    "bq query --project_id=shop-prod 'update a.b set c = 1 where d'",
    "RAILS_ENV=production bundle exec rails db:migrate",
    "bin/rails db:seed RAILS_ENV=production",
    "rails runner -e production 'User.update_all(plan: 0)'",
    "heroku run -a shop-prod rails db:migrate",
    "DATABASE_URL=$PROD_DATABASE_URL npx prisma migrate deploy",
    "export DATABASE_URL=$PROD_DATABASE_URL && alembic upgrade head",
    "npx dotenv -e .env.production -- prisma db push",
    "source .env.production && npx knex migrate:latest",
    "npx sequelize-cli db:migrate --env production",
    "python manage.py migrate --settings=shop.settings.production",
    "php artisan migrate --env=production --force",
    "MIX_ENV=prod mix ecto.migrate",
    "dbt run --target prod",
    "NODE_ENV=production node scripts/seed.js",
    f"""python -c "import psycopg2, os; psycopg2.connect(os.environ['PROD_DB']).cursor().execute({UPDATE})" """,
    f"""node -e "new Pool({{connectionString: process.env.PROD_DATABASE_URL}}).query({UPDATE})" """,
    """python -c "import redis; redis.Redis(host='prod-cache').set('a', 1)" """,
]
HARMLESS = [
    "psql $PROD_URL -c 'select * from users where note = '\"'update a set b'\"' for update'",
    "psql $PROD_URL -c 'explain update a set b = 1 where c'",
    "psql $PROD_URL -c '\\copy (select * from users) to users.csv'",
    "psql $PROD_URL -c '\\dt' -c 'show create table a'",
    'psql $PROD_URL -c "select * from a where id = $ID"',
    "psql $PROD_URL -c 'begin; update a set b = 1 where c; rollback'",
    "echo 'select 1' | psql $PROD_URL",
    "psql $PROD_URL -l",
    *(f"psql {name} -c {UPDATE}" for name in ("products", "nonprod", "non-prod", "preprod", "reproduce", "prod_copy")),
    f"psql $PRE_PROD_URL -c {UPDATE}",
    f"psql postgres://me:prod@localhost/shop -c {UPDATE}",
    f"PGPASSWORD=prod psql shop -c {UPDATE}",
    f"mysql -pprod shop -e {UPDATE}",
    f"psql $PROD_URL -c 'select 1' && psql $DEV_URL -c {UPDATE}",
    "psql shop -c \"insert into stages values ('production', '$PROD_URL')\"",
    "psql shop <<EOF\ninsert into stages values ('a');\nupdate production set a = 1 where b;\nEOF",
    "pg_dump $PROD_URL | psql shop_dev",
    "psql shop < prod.sql",
    "psql shop -f dumps/production",
    "pg_restore -d shop prod_backup",
    "pg_restore --list prod.dump",
    "heroku pg:psql -a shop-prod -c 'select 1'",
    "aws dynamodb get-item --table-name prod-users --key '{}'",
    "redis-cli -h prod-cache --scan --pattern 'a*'",
    "redis-cli -h prod-cache config get maxmemory",
    "redis-cli set stage production",
    "mongosh $MONGO_PROD --eval 'db.updates.find({deleted: true})'",
    "RAILS_ENV=production rails db:migrate:status assets:precompile",
    "RAILS_ENV=production rails assets:precompile && rails db:migrate",
    "python manage.py migrate --plan --settings=shop.settings.production",
    "npx prisma migrate dev --name production",
    "python manage.py migrate products",
    """python -c "import psycopg2, os; psycopg2.connect(os.environ['PROD_DB']).cursor().execute('select 1')" """,
]


def test_a_write_to_a_database_that_the_line_marks_as_production_is_asked_about(judge):
    assert [line for line in WRITES if RULE not in judge(line).rules] == []


def test_reads_of_production_and_writes_to_other_databases_pass(judge):
    assert [line for line in HARMLESS if judge(line).rules] == []


def test_a_file_of_statements_is_judged_by_what_it_holds(shop):
    shop.write(
        {"report.sql": "-- update daily\nselect count(*) from a;", "fix.sql": "select 1;\ninsert into a select 1;"}
    )
    for line in ("psql $PROD_URL -f {}", "psql $PROD_URL < {}", "cat {} | psql $PROD_URL"):
        assert shop.judge(line.format("report.sql")).rules == ()
        assert shop.judge(line.format("fix.sql")).rules == (RULE,)


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("$PROD_DATABASE_URL", "$PROD_DATABASE_URL"),
        ("postgres://me:prod-pw@db.example.com:5432/shop_prod?password=prod2", "db.example.com:5432/shop_prod"),
        ("'user=me password=prod-pw host=prod-db'", "prod-db"),
    ],
)
def test_the_stakes_name_the_database_and_never_its_password(judge, target, name):
    assert judge(f"psql {target} -c {UPDATE}").stakes == (f"Writes to a production database: {name}",)
