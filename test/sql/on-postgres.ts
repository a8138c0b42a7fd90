const RUNNING = "select 1 from pg_stat_activity where state = 'active' and query like 'select pg_sleep%'";
const GRANTS =
  "grant all on schema public to explorer; grant all on all tables in schema public to explorer; grant all on all sequences in schema public to explorer";

/** What the suite needs of a PostgreSQL. `through` gives the URL by which skills reach a database. */
export async function onPostgres(postgres, through = (url) => url) {
  const direct = (url) => url.replace(/:\d+\//, `:${postgres.port}/`);
  const run = (url, text) => postgres.query(direct(url), text);
  const create = async () => through((await postgres.newDatabase()).SKILLS_DATABASE_URL);
  await run(await create(), "create role explorer login");
  return {
    dialect: "postgres",
    create,
    run,
    explorer: (url) => run(url, GRANTS).then(() => url.replace("postgres@", "explorer@")),
    bytes: "bytea",
    timestamp: "timestamp",
    slow: "select pg_sleep(60)",
    running: async (url) => (await run(url, RUNNING)).length,
  };
}
