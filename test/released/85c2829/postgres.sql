--
-- PostgreSQL database dump
--

\restrict Vf7NrR8XmfnMtbQ2jNsWqup1Ewf3kJ1JpAXPsJi1iIJ8sZ5E8YmKfHyyXZhYtiT

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: skills_queue; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA skills_queue;


--
-- Name: job_state; Type: TYPE; Schema: skills_queue; Owner: -
--

CREATE TYPE skills_queue.job_state AS ENUM (
    'created',
    'retry',
    'active',
    'completed',
    'cancelled',
    'failed'
);


--
-- Name: create_queue(text, json); Type: FUNCTION; Schema: skills_queue; Owner: -
--

CREATE FUNCTION skills_queue.create_queue(queue_name text, options json) RETURNS void
    LANGUAGE plpgsql
    AS $_$
    DECLARE
      table_name varchar := 'j' || encode(sha224(queue_name::bytea), 'hex');
      queue_created_on timestamptz;
    BEGIN

      WITH q as (
      INSERT INTO skills_queue.queue (
        name,
        policy,
        retry_limit,
        retry_delay,
        retry_backoff,
        expire_seconds,
        retention_minutes,
        dead_letter,
        partition_name
      )
      VALUES (
        queue_name,
        options->>'policy',
        (options->>'retryLimit')::int,
        (options->>'retryDelay')::int,
        (options->>'retryBackoff')::bool,
        (options->>'expireInSeconds')::int,
        (options->>'retentionMinutes')::int,
        options->>'deadLetter',
        table_name
      )
      ON CONFLICT DO NOTHING
      RETURNING created_on
      )
      SELECT created_on into queue_created_on from q;

      IF queue_created_on IS NULL THEN
        RETURN;
      END IF;

      EXECUTE format('CREATE TABLE skills_queue.%I (LIKE skills_queue.job INCLUDING DEFAULTS)', table_name);

      EXECUTE format('ALTER TABLE skills_queue.%1$I ADD PRIMARY KEY (name, id)', table_name);
      EXECUTE format('ALTER TABLE skills_queue.%1$I ADD CONSTRAINT q_fkey FOREIGN KEY (name) REFERENCES skills_queue.queue (name) ON DELETE RESTRICT DEFERRABLE INITIALLY DEFERRED', table_name);
      EXECUTE format('ALTER TABLE skills_queue.%1$I ADD CONSTRAINT dlq_fkey FOREIGN KEY (dead_letter) REFERENCES skills_queue.queue (name) ON DELETE RESTRICT DEFERRABLE INITIALLY DEFERRED', table_name);
      EXECUTE format('CREATE UNIQUE INDEX %1$s_i1 ON skills_queue.%1$I (name, COALESCE(singleton_key, '''')) WHERE state = ''created'' AND policy = ''short''', table_name);
      EXECUTE format('CREATE UNIQUE INDEX %1$s_i2 ON skills_queue.%1$I (name, COALESCE(singleton_key, '''')) WHERE state = ''active'' AND policy = ''singleton''', table_name);
      EXECUTE format('CREATE UNIQUE INDEX %1$s_i3 ON skills_queue.%1$I (name, state, COALESCE(singleton_key, '''')) WHERE state <= ''active'' AND policy = ''stately''', table_name);
      EXECUTE format('CREATE UNIQUE INDEX %1$s_i4 ON skills_queue.%1$I (name, singleton_on, COALESCE(singleton_key, '''')) WHERE state <> ''cancelled'' AND singleton_on IS NOT NULL', table_name);
      EXECUTE format('CREATE INDEX %1$s_i5 ON skills_queue.%1$I (name, start_after) INCLUDE (priority, created_on, id) WHERE state < ''active''', table_name);

      EXECUTE format('ALTER TABLE skills_queue.%I ADD CONSTRAINT cjc CHECK (name=%L)', table_name, queue_name);
      EXECUTE format('ALTER TABLE skills_queue.job ATTACH PARTITION skills_queue.%I FOR VALUES IN (%L)', table_name, queue_name);
    END;
    $_$;


--
-- Name: delete_queue(text); Type: FUNCTION; Schema: skills_queue; Owner: -
--

CREATE FUNCTION skills_queue.delete_queue(queue_name text) RETURNS void
    LANGUAGE plpgsql
    AS $$
    DECLARE
      table_name varchar;
    BEGIN
      WITH deleted as (
        DELETE FROM skills_queue.queue
        WHERE name = queue_name
        RETURNING partition_name
      )
      SELECT partition_name from deleted INTO table_name;

      EXECUTE format('DROP TABLE IF EXISTS skills_queue.%I', table_name);
    END;
    $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: skills_embeddings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills_embeddings (
    id text NOT NULL,
    vector text NOT NULL,
    updated_at double precision NOT NULL
);


--
-- Name: skills_jobs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills_jobs (
    id text NOT NULL,
    manifest text NOT NULL,
    skill text NOT NULL,
    version text,
    layer text NOT NULL,
    fingerprint text NOT NULL,
    owner text NOT NULL,
    input text,
    shown_args text NOT NULL,
    read_only integer NOT NULL,
    state text NOT NULL,
    process text NOT NULL,
    attempts integer NOT NULL,
    cancel_requested integer NOT NULL,
    progress text,
    question text,
    decision text,
    result text,
    error text,
    created_at double precision NOT NULL,
    updated_at double precision NOT NULL,
    expires_at double precision
);


--
-- Name: skills_keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills_keys (
    id text NOT NULL,
    request text NOT NULL,
    call_id text NOT NULL,
    process text NOT NULL,
    outcome text,
    updated_at double precision NOT NULL
);


--
-- Name: skills_messages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills_messages (
    thread_id text NOT NULL,
    "position" integer NOT NULL,
    entry text NOT NULL
);


--
-- Name: skills_migrations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills_migrations (
    version integer NOT NULL
);


--
-- Name: skills_notices; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills_notices (
    "position" integer NOT NULL,
    process text NOT NULL,
    notice text NOT NULL,
    updated_at double precision NOT NULL
);


--
-- Name: skills_rates; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills_rates (
    key text NOT NULL,
    points integer DEFAULT 0 NOT NULL,
    expire bigint
);


--
-- Name: skills_threads; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills_threads (
    id text NOT NULL,
    owner text NOT NULL,
    title text NOT NULL,
    process text,
    created_at double precision NOT NULL,
    updated_at double precision NOT NULL
);


--
-- Name: skills_withdrawals; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills_withdrawals (
    id text NOT NULL,
    fingerprint text NOT NULL,
    updated_at double precision NOT NULL
);


--
-- Name: archive; Type: TABLE; Schema: skills_queue; Owner: -
--

CREATE TABLE skills_queue.archive (
    id uuid NOT NULL,
    name text NOT NULL,
    priority integer NOT NULL,
    data jsonb,
    state skills_queue.job_state NOT NULL,
    retry_limit integer NOT NULL,
    retry_count integer NOT NULL,
    retry_delay integer NOT NULL,
    retry_backoff boolean NOT NULL,
    start_after timestamp with time zone NOT NULL,
    started_on timestamp with time zone,
    singleton_key text,
    singleton_on timestamp without time zone,
    expire_in interval NOT NULL,
    created_on timestamp with time zone NOT NULL,
    completed_on timestamp with time zone,
    keep_until timestamp with time zone NOT NULL,
    output jsonb,
    dead_letter text,
    policy text,
    archived_on timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: job; Type: TABLE; Schema: skills_queue; Owner: -
--

CREATE TABLE skills_queue.job (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    name text NOT NULL,
    priority integer DEFAULT 0 NOT NULL,
    data jsonb,
    state skills_queue.job_state DEFAULT 'created'::skills_queue.job_state NOT NULL,
    retry_limit integer DEFAULT 2 NOT NULL,
    retry_count integer DEFAULT 0 NOT NULL,
    retry_delay integer DEFAULT 0 NOT NULL,
    retry_backoff boolean DEFAULT false NOT NULL,
    start_after timestamp with time zone DEFAULT now() NOT NULL,
    started_on timestamp with time zone,
    singleton_key text,
    singleton_on timestamp without time zone,
    expire_in interval DEFAULT '00:15:00'::interval NOT NULL,
    created_on timestamp with time zone DEFAULT now() NOT NULL,
    completed_on timestamp with time zone,
    keep_until timestamp with time zone DEFAULT (now() + '14 days'::interval) NOT NULL,
    output jsonb,
    dead_letter text,
    policy text
)
PARTITION BY LIST (name);


--
-- Name: j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5; Type: TABLE; Schema: skills_queue; Owner: -
--

CREATE TABLE skills_queue.j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5 (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    name text NOT NULL,
    priority integer DEFAULT 0 NOT NULL,
    data jsonb,
    state skills_queue.job_state DEFAULT 'created'::skills_queue.job_state NOT NULL,
    retry_limit integer DEFAULT 2 NOT NULL,
    retry_count integer DEFAULT 0 NOT NULL,
    retry_delay integer DEFAULT 0 NOT NULL,
    retry_backoff boolean DEFAULT false NOT NULL,
    start_after timestamp with time zone DEFAULT now() NOT NULL,
    started_on timestamp with time zone,
    singleton_key text,
    singleton_on timestamp without time zone,
    expire_in interval DEFAULT '00:15:00'::interval NOT NULL,
    created_on timestamp with time zone DEFAULT now() NOT NULL,
    completed_on timestamp with time zone,
    keep_until timestamp with time zone DEFAULT (now() + '14 days'::interval) NOT NULL,
    output jsonb,
    dead_letter text,
    policy text,
    CONSTRAINT cjc CHECK ((name = 'jobs'::text))
);


--
-- Name: queue; Type: TABLE; Schema: skills_queue; Owner: -
--

CREATE TABLE skills_queue.queue (
    name text NOT NULL,
    policy text,
    retry_limit integer,
    retry_delay integer,
    retry_backoff boolean,
    expire_seconds integer,
    retention_minutes integer,
    dead_letter text,
    partition_name text,
    created_on timestamp with time zone DEFAULT now() NOT NULL,
    updated_on timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: schedule; Type: TABLE; Schema: skills_queue; Owner: -
--

CREATE TABLE skills_queue.schedule (
    name text NOT NULL,
    cron text NOT NULL,
    timezone text,
    data jsonb,
    options jsonb,
    created_on timestamp with time zone DEFAULT now() NOT NULL,
    updated_on timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: subscription; Type: TABLE; Schema: skills_queue; Owner: -
--

CREATE TABLE skills_queue.subscription (
    event text NOT NULL,
    name text NOT NULL,
    created_on timestamp with time zone DEFAULT now() NOT NULL,
    updated_on timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: version; Type: TABLE; Schema: skills_queue; Owner: -
--

CREATE TABLE skills_queue.version (
    version integer NOT NULL,
    maintained_on timestamp with time zone,
    cron_on timestamp with time zone,
    monitored_on timestamp with time zone
);


--
-- Name: j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5; Type: TABLE ATTACH; Schema: skills_queue; Owner: -
--

ALTER TABLE ONLY skills_queue.job ATTACH PARTITION skills_queue.j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5 FOR VALUES IN ('jobs');


--
-- Data for Name: skills_embeddings; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_embeddings (id, vector, updated_at) FROM stdin;
\.


--
-- Data for Name: skills_jobs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_jobs (id, manifest, skill, version, layer, fingerprint, owner, input, shown_args, read_only, state, process, attempts, cancel_requested, progress, question, decision, result, error, created_at, updated_at, expires_at) FROM stdin;
a56fc024-5309-4ba2-872f-36e89c27661d	skills.json	pay	1.0.0		E48Fe3oQ1o6bxOmYoynPJXKjboOu9u9ESsY9BCecrDU	desk	\N	{"tag":"expired"}	0	expired	cc78e83a-01c0-4c3b-84ad-77cd0711c979	0	0	\N	\N	\N	\N	{"code":"DENIED","message":"Nobody decided in time, so the call did not go on."}	1798289234821	1798289237824	\N
3654036e-bc7d-469b-a7e0-c9bbc6e0ca85	skills.json	send	\N		Zuu4Nb7PFDvP5CgJrVlJg-HrWx9gtqibTg5IvgeDjfk	desk	\N	{"tag":"hang"}	0	interrupted	cc78e83a-01c0-4c3b-84ad-77cd0711c979	1	0	{"done":1,"total":2,"message":"一半"}	\N	\N	\N	{"code":"INTERRUPTED","message":"The service stopped while this was running, so its outcome is unknown. Check before you try again."}	1798289234878	1798289243819	\N
78763023-4c43-4816-aa19-671e23884514	skills.json	send	\N		Zuu4Nb7PFDvP5CgJrVlJg-HrWx9gtqibTg5IvgeDjfk	desk	\N	{"tag":"寄出"}	0	succeeded	227a6fb1-53da-41af-b8e9-72024e5bf1ab	1	0	{"done":1,"total":2,"message":"一半"}	\N	\N	{"tag":"寄出","draw":0.791267938127119}	\N	1798289244049	1798289244102	\N
c6840666-6f28-4292-a0d1-a49a4afb6c87	skills.json	send	\N		Zuu4Nb7PFDvP5CgJrVlJg-HrWx9gtqibTg5IvgeDjfk	desk	\N	{"tag":"fail"}	0	failed	227a6fb1-53da-41af-b8e9-72024e5bf1ab	1	0	{"done":1,"total":2,"message":"一半"}	\N	\N	\N	{"code":"SKILL_ERROR","message":"No stock"}	1798289244090	1798289244141	\N
786dc9f3-3111-49e1-baca-33fec05d1028	skills.json	pay	1.0.0		E48Fe3oQ1o6bxOmYoynPJXKjboOu9u9ESsY9BCecrDU	desk	{"args":{"tag":"waiting","pin":"1234"},"caller":{"name":"desk","admin":false,"scope":"front"},"depth":0,"answers":[]}	{"tag":"waiting","pin":"[redacted]"}	0	awaiting_approval	227a6fb1-53da-41af-b8e9-72024e5bf1ab	0	0	\N	\N	\N	\N	\N	1798289244179	1798289244179	3945772891179
58f34ef4-5250-4f84-9726-5ce9d12832b2	skills.json	ask_user_question	\N		GIEjDV2O1FaEh6GhVNScl2agroL80E4Oqhyb7DGgGYs	desk	{"args":{"question":"哪一个？"},"caller":{"name":"desk","admin":false,"scope":"front"},"depth":0,"answers":[]}	{"question":"哪一个？"}	0	awaiting_input	227a6fb1-53da-41af-b8e9-72024e5bf1ab	1	0	\N	{"question":"哪一个？"}	\N	\N	\N	1798289244242	1798289244264	3945772891264
2206f705-228c-4fc5-95c4-8090cf5d8730	skills.json	pay	1.0.0		E48Fe3oQ1o6bxOmYoynPJXKjboOu9u9ESsY9BCecrDU	desk	\N	{"tag":"denied"}	0	denied	227a6fb1-53da-41af-b8e9-72024e5bf1ab	0	0	\N	\N	{"approved":false,"by":"admin","at":"2026-12-26T12:47:24.293Z"}	\N	{"code":"DENIED","message":"An admin denied the call, so it did not run."}	1798289244260	1798289244293	\N
3f64fae4-2d9b-4139-878e-7f10d3d6aaaf	skills.json	pay	1.0.0		E48Fe3oQ1o6bxOmYoynPJXKjboOu9u9ESsY9BCecrDU	desk	\N	{"tag":"cancelled"}	0	cancelled	227a6fb1-53da-41af-b8e9-72024e5bf1ab	0	0	\N	\N	\N	\N	{"code":"CANCELLED","message":"The job was cancelled before it ran."}	1798289244280	1798289244307	\N
5fc864f1-ce4e-4b28-bab6-2e7e47eabf01	skills.json	checkout	\N		e_pwbwTzfpmTszpwKKVYK1YnfjD64wpVvBlOxLNcpn0	desk	{"args":{},"caller":{"name":"desk","admin":false,"scope":"front"},"depth":0,"answers":[]}	{}	0	queued	227a6fb1-53da-41af-b8e9-72024e5bf1ab	0	0	\N	\N	{"approved":true,"by":"admin","at":"2026-12-26T12:47:24.362Z"}	\N	\N	1798289244344	1798289244363	\N
de338ce2-3ff2-4f1f-b31e-12aeec594b56	skills.json	send	\N		Zuu4Nb7PFDvP5CgJrVlJg-HrWx9gtqibTg5IvgeDjfk	desk	{"args":{"tag":"hang"},"caller":{"name":"desk","admin":false,"scope":"front"},"depth":0,"answers":[]}	{"tag":"hang"}	0	running	227a6fb1-53da-41af-b8e9-72024e5bf1ab	1	0	{"done":1,"total":2,"message":"一半"}	\N	\N	\N	\N	1798289244323	1798289244564	\N
1b2807c9-ddc9-4e4f-84c4-5d1baace76f4	skills.json	pay	1.0.0		E48Fe3oQ1o6bxOmYoynPJXKjboOu9u9ESsY9BCecrDU	desk	{"args":{"tag":"chat"},"caller":{"name":"desk","admin":false,"scope":"front"},"threadId":"3b8255ba-df0d-41f2-a16f-69b7ff4d47e2","depth":0,"answers":[]}	{"tag":"chat"}	0	awaiting_approval	227a6fb1-53da-41af-b8e9-72024e5bf1ab	0	0	\N	\N	\N	\N	\N	1798289245009	1798289245009	3945772892009
\.


--
-- Data for Name: skills_keys; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_keys (id, request, call_id, process, outcome, updated_at) FROM stdin;
iFMnoLeBNPk6fe2zHtSk7HkuR5KcvW6CU3PCPxptYqA	QlE_cBKJKWW_dvB4LyhP8-HASJ7l0rhdHjvZEEFgNws	786dc9f3-3111-49e1-baca-33fec05d1028	227a6fb1-53da-41af-b8e9-72024e5bf1ab	{"ok":true,"skill":"pay","callId":"786dc9f3-3111-49e1-baca-33fec05d1028","result":null,"version":"1.0.0","job":{"id":"786dc9f3-3111-49e1-baca-33fec05d1028","skill":"pay","version":"1.0.0","caller":"desk","args":{"tag":"waiting","pin":"[redacted]"},"state":"awaiting_approval","createdAt":"2026-12-26T12:47:24.179Z","updatedAt":"2026-12-26T12:47:24.179Z","expiresAt":"2095-01-13T16:01:31.179Z"}}	1798289244188
a2kPazJO5R62BniEB6FhepQ5oIKxk_VoLUqqi7OrPwM	fpqIrEDyyv0A7nfZU8xux-2DW2IVWQSGgvGaYMFf_yw	2ace4c25-95d9-45f2-b37e-23face4aec49	227a6fb1-53da-41af-b8e9-72024e5bf1ab	{"ok":true,"skill":"send","callId":"2ace4c25-95d9-45f2-b37e-23face4aec49","result":{"tag":"keyed","draw":0.787511690014953}}	1798289244382
\.


--
-- Data for Name: skills_messages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_messages (thread_id, "position", entry) FROM stdin;
3b8255ba-df0d-41f2-a16f-69b7ff4d47e2	1	{"role":"user","content":"请付款"}
3b8255ba-df0d-41f2-a16f-69b7ff4d47e2	2	{"role":"assistant","content":"","calls":[{"id":"call_1","name":"pay","arguments":"{\\"tag\\":\\"chat\\"}"}]}
3b8255ba-df0d-41f2-a16f-69b7ff4d47e2	3	{"role":"tool","callId":"call_1","content":"INTERRUPTED: The service stopped while this was running, so its outcome is unknown. Check before you try again.","call":{"ok":false,"skill":"pay","callId":"","error":{"code":"INTERRUPTED","message":"The service stopped while this was running, so its outcome is unknown. Check before you try again."},"id":"call_1","args":{"tag":"chat"}}}
3b8255ba-df0d-41f2-a16f-69b7ff4d47e2	4	{"role":"tool","callId":"call_1","content":"APPROVAL_REQUIRED: \\"pay\\" has not run: an admin must approve job 1b2807c9-ddc9-4e4f-84c4-5d1baace76f4, which then runs by itself. Do not call it again.","call":{"ok":false,"skill":"pay","callId":"1b2807c9-ddc9-4e4f-84c4-5d1baace76f4","error":{"code":"APPROVAL_REQUIRED","message":"\\"pay\\" has not run: an admin must approve job 1b2807c9-ddc9-4e4f-84c4-5d1baace76f4, which then runs by itself. Do not call it again."},"version":"1.0.0","job":{"id":"1b2807c9-ddc9-4e4f-84c4-5d1baace76f4","skill":"pay","version":"1.0.0","caller":"desk","args":{"tag":"chat"},"state":"awaiting_approval","createdAt":"2026-12-26T12:47:25.009Z","updatedAt":"2026-12-26T12:47:25.009Z","expiresAt":"2095-01-13T16:01:32.009Z"},"id":"call_1","args":{"tag":"chat"}}}
\.


--
-- Data for Name: skills_migrations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_migrations (version) FROM stdin;
1
2
\.


--
-- Data for Name: skills_notices; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_notices ("position", process, notice, updated_at) FROM stdin;
\.


--
-- Data for Name: skills_rates; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_rates (key, points, expire) FROM stdin;
60:/pay/desk	5	1798289294796
\.


--
-- Data for Name: skills_threads; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_threads (id, owner, title, process, created_at, updated_at) FROM stdin;
3b8255ba-df0d-41f2-a16f-69b7ff4d47e2	desk	请付款	\N	1798289244397	1798289245027
\.


--
-- Data for Name: skills_withdrawals; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_withdrawals (id, fingerprint, updated_at) FROM stdin;
\.


--
-- Data for Name: archive; Type: TABLE DATA; Schema: skills_queue; Owner: -
--

COPY skills_queue.archive (id, name, priority, data, state, retry_limit, retry_count, retry_delay, retry_backoff, start_after, started_on, singleton_key, singleton_on, expire_in, created_on, completed_on, keep_until, output, dead_letter, policy, archived_on) FROM stdin;
\.


--
-- Data for Name: j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5; Type: TABLE DATA; Schema: skills_queue; Owner: -
--

COPY skills_queue.j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5 (id, name, priority, data, state, retry_limit, retry_count, retry_delay, retry_backoff, start_after, started_on, singleton_key, singleton_on, expire_in, created_on, completed_on, keep_until, output, dead_letter, policy) FROM stdin;
61b576a1-221c-4dd8-b56d-6ea3022978d8	jobs	0	{"id": "3654036e-bc7d-469b-a7e0-c9bbc6e0ca85"}	completed	1000000	0	0	f	2026-12-26 12:47:14.879524+00	2026-12-26 12:47:14.895495+00	\N	\N	00:00:05	2026-12-26 12:47:14.879524+00	2026-12-26 12:47:14.918587+00	2027-12-26 12:47:14.879524+00	\N	\N	standard
24b7fea7-3078-410d-9ff6-5f073f0f2699	jobs	0	{"id": "78763023-4c43-4816-aa19-671e23884514"}	completed	1000000	0	0	f	2026-12-26 12:47:24.051657+00	2026-12-26 12:47:24.074511+00	\N	\N	00:00:05	2026-12-26 12:47:24.051657+00	2026-12-26 12:47:24.104313+00	2027-12-26 12:47:24.051657+00	\N	\N	standard
d489a834-e972-4550-b84b-9d8021f3f72d	jobs	0	{"id": "c6840666-6f28-4292-a0d1-a49a4afb6c87"}	completed	1000000	0	0	f	2026-12-26 12:47:24.091534+00	2026-12-26 12:47:24.120328+00	\N	\N	00:00:05	2026-12-26 12:47:24.091534+00	2026-12-26 12:47:24.142836+00	2027-12-26 12:47:24.091534+00	\N	\N	standard
432fae81-0655-4ce0-9823-b85664df2e4f	jobs	0	{"id": "58f34ef4-5250-4f84-9726-5ce9d12832b2"}	completed	1000000	0	0	f	2026-12-26 12:47:24.243075+00	2026-12-26 12:47:24.251572+00	\N	\N	00:00:05	2026-12-26 12:47:24.243075+00	2026-12-26 12:47:24.265705+00	2027-12-26 12:47:24.243075+00	\N	\N	standard
e9a46f04-38ba-451d-b346-820cca441a5a	jobs	0	{"id": "de338ce2-3ff2-4f1f-b31e-12aeec594b56"}	completed	1000000	0	0	f	2026-12-26 12:47:24.324653+00	2026-12-26 12:47:24.336238+00	\N	\N	00:00:05	2026-12-26 12:47:24.324653+00	2026-12-26 12:47:24.350685+00	2027-12-26 12:47:24.324653+00	\N	\N	standard
f136e30b-442d-4c10-9da8-924f4a4d96a9	jobs	0	{"id": "5fc864f1-ce4e-4b28-bab6-2e7e47eabf01"}	created	1000000	0	0	f	2026-12-26 12:47:24.362961+00	\N	\N	\N	00:00:05	2026-12-26 12:47:24.362961+00	\N	2027-12-26 12:47:24.362961+00	\N	\N	standard
\.


--
-- Data for Name: queue; Type: TABLE DATA; Schema: skills_queue; Owner: -
--

COPY skills_queue.queue (name, policy, retry_limit, retry_delay, retry_backoff, expire_seconds, retention_minutes, dead_letter, partition_name, created_on, updated_on) FROM stdin;
jobs	standard	\N	\N	\N	\N	\N	\N	j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5	2026-12-26 12:47:14.723646+00	2026-12-26 12:47:14.723646+00
\.


--
-- Data for Name: schedule; Type: TABLE DATA; Schema: skills_queue; Owner: -
--

COPY skills_queue.schedule (name, cron, timezone, data, options, created_on, updated_on) FROM stdin;
\.


--
-- Data for Name: subscription; Type: TABLE DATA; Schema: skills_queue; Owner: -
--

COPY skills_queue.subscription (event, name, created_on, updated_on) FROM stdin;
\.


--
-- Data for Name: version; Type: TABLE DATA; Schema: skills_queue; Owner: -
--

COPY skills_queue.version (version, maintained_on, cron_on, monitored_on) FROM stdin;
24	2026-12-26 12:47:25.680982+00	\N	\N
\.


--
-- Name: skills_embeddings skills_embeddings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_embeddings
    ADD CONSTRAINT skills_embeddings_pkey PRIMARY KEY (id);


--
-- Name: skills_jobs skills_jobs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_jobs
    ADD CONSTRAINT skills_jobs_pkey PRIMARY KEY (id);


--
-- Name: skills_keys skills_keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_keys
    ADD CONSTRAINT skills_keys_pkey PRIMARY KEY (id);


--
-- Name: skills_messages skills_messages_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_messages
    ADD CONSTRAINT skills_messages_pkey PRIMARY KEY (thread_id, "position");


--
-- Name: skills_migrations skills_migrations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_migrations
    ADD CONSTRAINT skills_migrations_pkey PRIMARY KEY (version);


--
-- Name: skills_notices skills_notices_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_notices
    ADD CONSTRAINT skills_notices_pkey PRIMARY KEY ("position");


--
-- Name: skills_rates skills_rates_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_rates
    ADD CONSTRAINT skills_rates_pkey PRIMARY KEY (key);


--
-- Name: skills_threads skills_threads_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_threads
    ADD CONSTRAINT skills_threads_pkey PRIMARY KEY (id);


--
-- Name: skills_withdrawals skills_withdrawals_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_withdrawals
    ADD CONSTRAINT skills_withdrawals_pkey PRIMARY KEY (id);


--
-- Name: archive archive_pkey; Type: CONSTRAINT; Schema: skills_queue; Owner: -
--

ALTER TABLE ONLY skills_queue.archive
    ADD CONSTRAINT archive_pkey PRIMARY KEY (name, id);


--
-- Name: job job_pkey; Type: CONSTRAINT; Schema: skills_queue; Owner: -
--

ALTER TABLE ONLY skills_queue.job
    ADD CONSTRAINT job_pkey PRIMARY KEY (name, id);


--
-- Name: j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5 j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5_pkey; Type: CONSTRAINT; Schema: skills_queue; Owner: -
--

ALTER TABLE ONLY skills_queue.j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5
    ADD CONSTRAINT j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5_pkey PRIMARY KEY (name, id);


--
-- Name: queue queue_pkey; Type: CONSTRAINT; Schema: skills_queue; Owner: -
--

ALTER TABLE ONLY skills_queue.queue
    ADD CONSTRAINT queue_pkey PRIMARY KEY (name);


--
-- Name: schedule schedule_pkey; Type: CONSTRAINT; Schema: skills_queue; Owner: -
--

ALTER TABLE ONLY skills_queue.schedule
    ADD CONSTRAINT schedule_pkey PRIMARY KEY (name);


--
-- Name: subscription subscription_pkey; Type: CONSTRAINT; Schema: skills_queue; Owner: -
--

ALTER TABLE ONLY skills_queue.subscription
    ADD CONSTRAINT subscription_pkey PRIMARY KEY (event, name);


--
-- Name: version version_pkey; Type: CONSTRAINT; Schema: skills_queue; Owner: -
--

ALTER TABLE ONLY skills_queue.version
    ADD CONSTRAINT version_pkey PRIMARY KEY (version);


--
-- Name: skills_jobs_by_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX skills_jobs_by_age ON public.skills_jobs USING btree (created_at);


--
-- Name: skills_jobs_by_owner; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX skills_jobs_by_owner ON public.skills_jobs USING btree (owner, created_at);


--
-- Name: skills_jobs_by_state; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX skills_jobs_by_state ON public.skills_jobs USING btree (state, created_at);


--
-- Name: skills_keys_by_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX skills_keys_by_age ON public.skills_keys USING btree (updated_at);


--
-- Name: skills_threads_by_owner; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX skills_threads_by_owner ON public.skills_threads USING btree (owner, updated_at);


--
-- Name: archive_i1; Type: INDEX; Schema: skills_queue; Owner: -
--

CREATE INDEX archive_i1 ON skills_queue.archive USING btree (archived_on);


--
-- Name: j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5_i1; Type: INDEX; Schema: skills_queue; Owner: -
--

CREATE UNIQUE INDEX j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5_i1 ON skills_queue.j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5 USING btree (name, COALESCE(singleton_key, ''::text)) WHERE ((state = 'created'::skills_queue.job_state) AND (policy = 'short'::text));


--
-- Name: j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5_i2; Type: INDEX; Schema: skills_queue; Owner: -
--

CREATE UNIQUE INDEX j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5_i2 ON skills_queue.j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5 USING btree (name, COALESCE(singleton_key, ''::text)) WHERE ((state = 'active'::skills_queue.job_state) AND (policy = 'singleton'::text));


--
-- Name: j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5_i3; Type: INDEX; Schema: skills_queue; Owner: -
--

CREATE UNIQUE INDEX j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5_i3 ON skills_queue.j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5 USING btree (name, state, COALESCE(singleton_key, ''::text)) WHERE ((state <= 'active'::skills_queue.job_state) AND (policy = 'stately'::text));


--
-- Name: j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5_i4; Type: INDEX; Schema: skills_queue; Owner: -
--

CREATE UNIQUE INDEX j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5_i4 ON skills_queue.j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5 USING btree (name, singleton_on, COALESCE(singleton_key, ''::text)) WHERE ((state <> 'cancelled'::skills_queue.job_state) AND (singleton_on IS NOT NULL));


--
-- Name: j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5_i5; Type: INDEX; Schema: skills_queue; Owner: -
--

CREATE INDEX j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5_i5 ON skills_queue.j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5 USING btree (name, start_after) INCLUDE (priority, created_on, id) WHERE (state < 'active'::skills_queue.job_state);


--
-- Name: j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5_pkey; Type: INDEX ATTACH; Schema: skills_queue; Owner: -
--

ALTER INDEX skills_queue.job_pkey ATTACH PARTITION skills_queue.j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5_pkey;


--
-- Name: skills_messages skills_messages_thread_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_messages
    ADD CONSTRAINT skills_messages_thread_id_fkey FOREIGN KEY (thread_id) REFERENCES public.skills_threads(id) ON DELETE CASCADE;


--
-- Name: j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5 dlq_fkey; Type: FK CONSTRAINT; Schema: skills_queue; Owner: -
--

ALTER TABLE ONLY skills_queue.j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5
    ADD CONSTRAINT dlq_fkey FOREIGN KEY (dead_letter) REFERENCES skills_queue.queue(name) ON DELETE RESTRICT DEFERRABLE INITIALLY DEFERRED;


--
-- Name: j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5 q_fkey; Type: FK CONSTRAINT; Schema: skills_queue; Owner: -
--

ALTER TABLE ONLY skills_queue.j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5
    ADD CONSTRAINT q_fkey FOREIGN KEY (name) REFERENCES skills_queue.queue(name) ON DELETE RESTRICT DEFERRABLE INITIALLY DEFERRED;


--
-- Name: queue queue_dead_letter_fkey; Type: FK CONSTRAINT; Schema: skills_queue; Owner: -
--

ALTER TABLE ONLY skills_queue.queue
    ADD CONSTRAINT queue_dead_letter_fkey FOREIGN KEY (dead_letter) REFERENCES skills_queue.queue(name);


--
-- Name: schedule schedule_name_fkey; Type: FK CONSTRAINT; Schema: skills_queue; Owner: -
--

ALTER TABLE ONLY skills_queue.schedule
    ADD CONSTRAINT schedule_name_fkey FOREIGN KEY (name) REFERENCES skills_queue.queue(name) ON DELETE CASCADE;


--
-- Name: subscription subscription_name_fkey; Type: FK CONSTRAINT; Schema: skills_queue; Owner: -
--

ALTER TABLE ONLY skills_queue.subscription
    ADD CONSTRAINT subscription_name_fkey FOREIGN KEY (name) REFERENCES skills_queue.queue(name) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--

\unrestrict Vf7NrR8XmfnMtbQ2jNsWqup1Ewf3kJ1JpAXPsJi1iIJ8sZ5E8YmKfHyyXZhYtiT

