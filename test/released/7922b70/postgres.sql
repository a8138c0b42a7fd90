--
-- PostgreSQL database dump
--

\restrict iEncXpt0VsXI1J9YXb5JGfFjdvgnF38qzV5ERnLdaOuLnnDZBIoDs7hlj12807S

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
-- Name: skills_deliveries; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills_deliveries (
    id text NOT NULL,
    webhook text NOT NULL,
    body text NOT NULL,
    attempts integer NOT NULL,
    due_at double precision NOT NULL,
    updated_at double precision NOT NULL
);


--
-- Name: skills_embeddings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills_embeddings (
    id text NOT NULL,
    vector text NOT NULL,
    updated_at double precision NOT NULL
);


--
-- Name: skills_feedback; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills_feedback (
    manifest text NOT NULL,
    skill text NOT NULL,
    revision double precision NOT NULL,
    examples text NOT NULL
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
    expires_at double precision,
    behaviour text,
    admission text DEFAULT ''::text NOT NULL,
    request text,
    approval_facts text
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
    updated_at double precision NOT NULL,
    layer text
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
-- Name: skills_results; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills_results (
    id text NOT NULL,
    owner text NOT NULL,
    json text NOT NULL,
    updated_at double precision NOT NULL
);


--
-- Name: skills_thread_values; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.skills_thread_values (
    thread_id text NOT NULL,
    name text NOT NULL,
    json text NOT NULL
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
    updated_at double precision NOT NULL,
    is_subagent integer DEFAULT 0 NOT NULL,
    parent_id text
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
-- Data for Name: skills_deliveries; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_deliveries (id, webhook, body, attempts, due_at, updated_at) FROM stdin;
3ddec7ce-3038-4cc8-8717-8509c5106b67	ewv0ATTnACfAbCLpoJONGsyjNNmDs7vrHVVii1BWzpY	{"type":"job.waiting","timestamp":"2026-12-29T18:06:19.693Z","data":{"id":"8be9d08b-bfba-437c-abf2-464396b8c5f7","skill":"pay","version":"1.0.0","caller":"desk","state":"awaiting_approval","expiresAt":"2026-12-29T18:06:20.693Z"}}	3	1798567588448	1798567579698
0a6c09e2-74b8-4d42-a6c9-2fecbcf783a1	ewv0ATTnACfAbCLpoJONGsyjNNmDs7vrHVVii1BWzpY	{"type":"job.waiting","timestamp":"2026-12-29T18:06:26.937Z","data":{"id":"5edd9c59-5063-45ae-887d-da3c95b523ab","skill":"checkout","caller":"desk","state":"awaiting_approval","expiresAt":"2095-01-16T21:20:33.937Z"}}	2	1798567590510	1798567586939
0c617eda-7a60-4e9e-a972-b147d4b8980f	ewv0ATTnACfAbCLpoJONGsyjNNmDs7vrHVVii1BWzpY	{"type":"job.waiting","timestamp":"2026-12-29T18:06:27.024Z","data":{"id":"ea9e3f48-3946-4a28-a268-f192fd86fe0f","skill":"bash","caller":"clerk","state":"awaiting_approval","expiresAt":"2095-01-16T21:20:34.024Z"}}	2	1798567590510	1798567587029
13022b31-eacc-48d9-91e6-4f67fc59bd7d	ewv0ATTnACfAbCLpoJONGsyjNNmDs7vrHVVii1BWzpY	{"type":"job.waiting","timestamp":"2026-12-29T18:06:26.784Z","data":{"id":"c0cff5b1-821c-48ef-a5c4-b42174adcdba","skill":"pay","version":"1.0.0","caller":"desk","state":"awaiting_approval","expiresAt":"2095-01-16T21:20:33.784Z"}}	2	1798567590511	1798567586788
29a10a29-da43-4722-b823-38f403d94789	ewv0ATTnACfAbCLpoJONGsyjNNmDs7vrHVVii1BWzpY	{"type":"job.waiting","timestamp":"2026-12-29T18:06:26.974Z","data":{"id":"9f7f0e1b-c6f2-4277-b418-0912c554773c","skill":"refund","caller":"clerk","state":"awaiting_approval","expiresAt":"2095-01-16T21:20:33.974Z"}}	2	1798567590512	1798567586976
5df8276f-e727-4369-9712-065e17c5b5e4	ewv0ATTnACfAbCLpoJONGsyjNNmDs7vrHVVii1BWzpY	{"type":"job.waiting","timestamp":"2026-12-29T18:06:26.674Z","data":{"id":"92745646-8cc8-44fb-b27a-21db7010ef9a","skill":"pay","version":"1.0.0","caller":"desk","state":"awaiting_approval","expiresAt":"2095-01-16T21:20:33.674Z"}}	2	1798567590512	1798567586681
6c975b61-db14-4e59-88d4-cc6916af4456	ewv0ATTnACfAbCLpoJONGsyjNNmDs7vrHVVii1BWzpY	{"type":"job.waiting","timestamp":"2026-12-29T18:06:27.312Z","data":{"id":"ebe82e10-bf71-4ddf-8c10-3077e6f9b906","skill":"pay","version":"1.0.0","caller":"desk","state":"awaiting_approval","expiresAt":"2095-01-16T21:20:34.312Z"}}	2	1798567590513	1798567587315
79e73f90-45a5-4b4b-ae3c-664ae7f5b28e	ewv0ATTnACfAbCLpoJONGsyjNNmDs7vrHVVii1BWzpY	{"type":"job.waiting","timestamp":"2026-12-29T18:06:26.799Z","data":{"id":"426f80b0-e3b9-4480-a581-533faffd1e44","skill":"pay","version":"1.0.0","caller":"desk","state":"awaiting_approval","expiresAt":"2095-01-16T21:20:33.799Z"}}	2	1798567590513	1798567586802
f0415164-40d8-4590-8b3e-e4f3543e32eb	ewv0ATTnACfAbCLpoJONGsyjNNmDs7vrHVVii1BWzpY	{"type":"job.waiting","timestamp":"2026-12-29T18:06:26.794Z","data":{"id":"c1674d15-3c61-4091-a1e7-db8756ec65b3","skill":"ask_user_question","caller":"desk","state":"awaiting_input","expiresAt":"2095-01-16T21:20:33.791Z"}}	2	1798567590513	1798567586796
\.


--
-- Data for Name: skills_embeddings; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_embeddings (id, vector, updated_at) FROM stdin;
\.


--
-- Data for Name: skills_feedback; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_feedback (manifest, skill, revision, examples) FROM stdin;
\.


--
-- Data for Name: skills_jobs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_jobs (id, manifest, skill, version, layer, fingerprint, owner, input, shown_args, read_only, state, process, attempts, cancel_requested, progress, question, decision, result, error, created_at, updated_at, expires_at, behaviour, admission, request, approval_facts) FROM stdin;
c1674d15-3c61-4091-a1e7-db8756ec65b3	skills.json	ask_user_question	\N		nyz8yDw1pTE0wcwtF1p_nbGjmgBVD3sA9et1j5QYjr8	desk	{"depth":0,"caller":{"name":"desk","admin":false,"scope":"front"},"args":{"question":"哪一个？"},"answers":[]}	{"question":"哪一个？"}	0	awaiting_input	5a77a8b4-ec93-4163-a8a7-4bf87a62d973	1	0	\N	{"question":"哪一个？"}	\N	\N	\N	1798567586774	1798567586794	3946051233791	O-ugs4DryfnSidhrnrfmZMCxjQyM30-CFsphIqkutlI	{"isClient":true,"called":{"layer":"","name":"ask_user_question"}}	\N	\N
8be9d08b-bfba-437c-abf2-464396b8c5f7	skills.json	pay	1.0.0		E48Fe3oQ1o6bxOmYoynPJXKjboOu9u9ESsY9BCecrDU	desk	\N	{"tag":"expired"}	0	expired	bae58bbf-9010-464b-8383-de309ceb2a2a	0	0	\N	\N	\N	\N	{"code":"DENIED","message":"Nobody decided in time, so the call did not go on."}	1798567579693	1798567581186	\N	JIoMaWgnS23zavXlA9rxtkl9wDIPBr8L3w1jzff43CM	{"isClient":true,"called":{"layer":"","name":"pay"}}	\N	\N
6d91ba6d-fa34-485e-b688-9af13192a398	skills.json	send	\N		Zuu4Nb7PFDvP5CgJrVlJg-HrWx9gtqibTg5IvgeDjfk	desk	\N	{"tag":"hang"}	0	interrupted	bae58bbf-9010-464b-8383-de309ceb2a2a	1	0	{"done":1,"total":2,"message":"一半"}	\N	\N	\N	{"code":"INTERRUPTED","message":"The service stopped while this was running, so its outcome is unknown. Check before you try again."}	1798567579711	1798567586505	\N	2GJjIQTa7pB_RrW-ZwRIrywlLMMS0ROfsTpz0a2yBwM	{"isClient":true,"called":{"layer":"","name":"send"}}	\N	\N
9e68e16e-9c75-4402-9ba0-67c671c50dd4	skills.json	send	\N		Zuu4Nb7PFDvP5CgJrVlJg-HrWx9gtqibTg5IvgeDjfk	desk	\N	{"tag":"寄出"}	0	succeeded	5a77a8b4-ec93-4163-a8a7-4bf87a62d973	1	0	{"done":1,"total":2,"message":"一半"}	\N	\N	{"tag":"寄出","draw":0.05178895629632452}	\N	1798567586617	1798567586645	\N	2GJjIQTa7pB_RrW-ZwRIrywlLMMS0ROfsTpz0a2yBwM	{"isClient":true,"called":{"layer":"","name":"send"}}	\N	\N
92745646-8cc8-44fb-b27a-21db7010ef9a	skills.json	pay	1.0.0		E48Fe3oQ1o6bxOmYoynPJXKjboOu9u9ESsY9BCecrDU	desk	{"depth":0,"caller":{"name":"desk","admin":false,"scope":"front"},"args":{"tag":"waiting","pin":"1234"},"answers":[]}	{"tag":"waiting","pin":"[redacted]"}	0	awaiting_approval	5a77a8b4-ec93-4163-a8a7-4bf87a62d973	0	0	\N	\N	\N	\N	\N	1798567586674	1798567586674	3946051233674	JIoMaWgnS23zavXlA9rxtkl9wDIPBr8L3w1jzff43CM	{"isClient":true,"called":{"layer":"","name":"pay"}}	M5pqOOfUmjZbccKg1RpFXTaiMG3-7dMJ026AQIeo5hk	\N
10831937-cdbc-4fe7-8653-649198dc2f61	skills.json	send	\N		Zuu4Nb7PFDvP5CgJrVlJg-HrWx9gtqibTg5IvgeDjfk	desk	\N	{"tag":"fail"}	0	failed	5a77a8b4-ec93-4163-a8a7-4bf87a62d973	1	0	{"done":1,"total":2,"message":"一半"}	\N	\N	\N	{"code":"SKILL_ERROR","message":"No stock"}	1798567586631	1798567586680	\N	2GJjIQTa7pB_RrW-ZwRIrywlLMMS0ROfsTpz0a2yBwM	{"isClient":true,"called":{"layer":"","name":"send"}}	\N	\N
c0cff5b1-821c-48ef-a5c4-b42174adcdba	skills.json	pay	1.0.0		E48Fe3oQ1o6bxOmYoynPJXKjboOu9u9ESsY9BCecrDU	desk	\N	{"tag":"denied"}	0	denied	5a77a8b4-ec93-4163-a8a7-4bf87a62d973	0	0	\N	\N	{"approved":false,"by":"admin","at":"2026-12-29T18:06:26.809Z"}	\N	{"code":"DENIED","message":"The call was denied, so it did not run."}	1798567586784	1798567586811	\N	JIoMaWgnS23zavXlA9rxtkl9wDIPBr8L3w1jzff43CM	{"isClient":true,"called":{"layer":"","name":"pay"}}	\N	\N
426f80b0-e3b9-4480-a581-533faffd1e44	skills.json	pay	1.0.0		E48Fe3oQ1o6bxOmYoynPJXKjboOu9u9ESsY9BCecrDU	desk	\N	{"tag":"cancelled"}	0	cancelled	5a77a8b4-ec93-4163-a8a7-4bf87a62d973	0	0	\N	\N	\N	\N	{"code":"CANCELLED","message":"The job was cancelled before it ran."}	1798567586799	1798567586816	\N	JIoMaWgnS23zavXlA9rxtkl9wDIPBr8L3w1jzff43CM	{"isClient":true,"called":{"layer":"","name":"pay"}}	\N	\N
5edd9c59-5063-45ae-887d-da3c95b523ab	skills.json	checkout	\N		e_pwbwTzfpmTszpwKKVYK1YnfjD64wpVvBlOxLNcpn0	desk	{"depth":0,"caller":{"name":"desk","admin":false,"scope":"front"},"args":{},"answers":[]}	{}	0	queued	5a77a8b4-ec93-4163-a8a7-4bf87a62d973	0	0	\N	\N	{"approved":true,"by":"admin","at":"2026-12-29T18:06:26.946Z"}	\N	\N	1798567586937	1798567586947	\N	oG-UVdOdAPjBUdnxg0swbw9cQ5lHXmLepmxyapE5AI4	{"isClient":true,"called":{"layer":"","name":"checkout"}}	AUK2SN1KhrcliuFqHtK0po1tkIvBP8dnsKeFrN5YHDU	\N
9f7f0e1b-c6f2-4277-b418-0912c554773c	skills.json	refund	\N		U6ZAjkSFy7hMD5YIeWgtu1H0eHCiZqNuopL-GYmgfKU	clerk	{"depth":0,"caller":{"name":"clerk","admin":false,"claims":{"org":"acme"}},"args":{"amount":500,"tag":"acme"},"answers":[]}	{"amount":500,"tag":"acme"}	0	awaiting_approval	5a77a8b4-ec93-4163-a8a7-4bf87a62d973	0	0	\N	\N	\N	\N	\N	1798567586974	1798567586974	3946051233974	PiblwMfrCtLBIVrR59G9QRSVw16mjaAkaJvKFYQFZUQ	{"isClient":true,"called":{"layer":"","name":"refund"}}	oT5MdKXq_LDdZthaNqFBS9c-iVww7k8-Dc0GRVY1Koo	{"caller":{"name":"clerk","admin":false,"claims":{"org":"acme"}},"args":{},"isWaived":false,"rules":"Anm5lywTSqf37V-NsRNXTU0yJt1pRXKnzZAaa4SXEEk"}
ea9e3f48-3946-4a28-a268-f192fd86fe0f	skills.json	bash	\N		nAaaPoI5AaCH5XweoEt4woQnQ_1KJjorjrVQhQI8R5Y	clerk	{"depth":0,"caller":{"name":"clerk","admin":false,"claims":{"org":"acme"}},"args":{"command":"echo 你好","run_in_background":false},"answers":[]}	{"command":"echo 你好","run_in_background":false}	0	awaiting_approval	5a77a8b4-ec93-4163-a8a7-4bf87a62d973	0	0	\N	\N	\N	\N	\N	1798567587024	1798567587024	3946051234024	gBHrksZfOjZx1QmnrT85O8gR9kbN9gh1Ht3bWGUwDBo	{"isClient":true,"called":{"layer":"","name":"bash"}}	fVArv8wOgbEBtlWe3HvL9qgzOycsWncmlDYQiqvydf0	\N
13d0f750-9696-49be-82b7-0fae7b40e620	skills.json	send	\N		Zuu4Nb7PFDvP5CgJrVlJg-HrWx9gtqibTg5IvgeDjfk	desk	{"depth":0,"caller":{"name":"desk","admin":false,"scope":"front"},"args":{"tag":"hang"},"answers":[]}	{"tag":"hang"}	0	running	5a77a8b4-ec93-4163-a8a7-4bf87a62d973	1	0	{"done":1,"total":2,"message":"一半"}	\N	\N	\N	\N	1798567586821	1798567587032	\N	2GJjIQTa7pB_RrW-ZwRIrywlLMMS0ROfsTpz0a2yBwM	{"isClient":true,"called":{"layer":"","name":"send"}}	\N	\N
ebe82e10-bf71-4ddf-8c10-3077e6f9b906	skills.json	pay	1.0.0		E48Fe3oQ1o6bxOmYoynPJXKjboOu9u9ESsY9BCecrDU	desk	{"depth":0,"caller":{"name":"desk","admin":false,"scope":"front"},"threadId":"a2a95634-0df8-4ac1-af7f-80e25d4101a2","args":{"tag":"chat"},"answers":[]}	{"tag":"chat"}	0	awaiting_approval	5a77a8b4-ec93-4163-a8a7-4bf87a62d973	0	0	\N	\N	\N	\N	\N	1798567587312	1798567587312	3946051234312	JIoMaWgnS23zavXlA9rxtkl9wDIPBr8L3w1jzff43CM	{"isClient":true,"called":{"layer":"","name":"pay"}}	0G11FK3M9SHcKSqauxnnjZbvHzhBcM52kQ3X8ZtZvnU	\N
\.


--
-- Data for Name: skills_keys; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_keys (id, request, call_id, process, outcome, updated_at, layer) FROM stdin;
iFMnoLeBNPk6fe2zHtSk7HkuR5KcvW6CU3PCPxptYqA	QlE_cBKJKWW_dvB4LyhP8-HASJ7l0rhdHjvZEEFgNws	92745646-8cc8-44fb-b27a-21db7010ef9a	5a77a8b4-ec93-4163-a8a7-4bf87a62d973	{"ok":true,"skill":"pay","callId":"92745646-8cc8-44fb-b27a-21db7010ef9a","result":null,"version":"1.0.0","job":{"id":"92745646-8cc8-44fb-b27a-21db7010ef9a","skill":"pay","version":"1.0.0","caller":"desk","args":{"tag":"waiting","pin":"[redacted]"},"state":"awaiting_approval","createdAt":"2026-12-29T18:06:26.674Z","updatedAt":"2026-12-29T18:06:26.674Z","expiresAt":"2095-01-16T21:20:33.674Z"}}	1798567586685	
a2kPazJO5R62BniEB6FhepQ5oIKxk_VoLUqqi7OrPwM	fpqIrEDyyv0A7nfZU8xux-2DW2IVWQSGgvGaYMFf_yw	25563724-7ff1-4b3e-ae03-f9763be57401	5a77a8b4-ec93-4163-a8a7-4bf87a62d973	{"ok":true,"skill":"send","callId":"25563724-7ff1-4b3e-ae03-f9763be57401","result":{"tag":"keyed","draw":0.45062711662021204}}	1798567586955	
tzuBSQoi3l8HLs8T3WArT9_OnHJEvRiHiRI-_769Xs8	KDDXrObxgVJekdQBf9HemSU6KQSi_XvXGSOMmly4zwI	75b16f65-bce3-4019-9839-c8529a90b7db	5a77a8b4-ec93-4163-a8a7-4bf87a62d973	{"ok":true,"skill":"refund","callId":"75b16f65-bce3-4019-9839-c8529a90b7db","result":{"tag":"acme","draw":0.2836359993128177}}	1798567586968	
\.


--
-- Data for Name: skills_messages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_messages (thread_id, "position", entry) FROM stdin;
a2a95634-0df8-4ac1-af7f-80e25d4101a2	1	{"role":"user","content":"请付款"}
a2a95634-0df8-4ac1-af7f-80e25d4101a2	2	{"role":"assistant","content":"","calls":[{"id":"call_1","name":"pay","arguments":"{\\"tag\\":\\"chat\\"}"}]}
a2a95634-0df8-4ac1-af7f-80e25d4101a2	3	{"role":"tool","callId":"call_1","content":"INTERRUPTED: The service stopped while this was running, so its outcome is unknown. Check before you try again.","call":{"ok":false,"skill":"pay","callId":"","error":{"code":"INTERRUPTED","message":"The service stopped while this was running, so its outcome is unknown. Check before you try again."},"id":"call_1","args":{"tag":"chat"}}}
a2a95634-0df8-4ac1-af7f-80e25d4101a2	4	{"role":"tool","callId":"call_1","content":"APPROVAL_REQUIRED: \\"pay\\" has not run: a person must approve job ebe82e10-bf71-4ddf-8c10-3077e6f9b906, which then runs by itself. Do not call it again.","call":{"ok":false,"skill":"pay","callId":"ebe82e10-bf71-4ddf-8c10-3077e6f9b906","error":{"code":"APPROVAL_REQUIRED","message":"\\"pay\\" has not run: a person must approve job ebe82e10-bf71-4ddf-8c10-3077e6f9b906, which then runs by itself. Do not call it again."},"version":"1.0.0","job":{"id":"ebe82e10-bf71-4ddf-8c10-3077e6f9b906","skill":"pay","version":"1.0.0","caller":"desk","args":{"tag":"chat"},"state":"awaiting_approval","createdAt":"2026-12-29T18:06:27.312Z","updatedAt":"2026-12-29T18:06:27.312Z","expiresAt":"2095-01-16T21:20:34.312Z"},"id":"call_1","args":{"tag":"chat"}}}
\.


--
-- Data for Name: skills_migrations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_migrations (version) FROM stdin;
1
2
3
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
60:/pay/desk	5	1798567639689
\.


--
-- Data for Name: skills_results; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_results (id, owner, json, updated_at) FROM stdin;
\.


--
-- Data for Name: skills_thread_values; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_thread_values (thread_id, name, json) FROM stdin;
\.


--
-- Data for Name: skills_threads; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.skills_threads (id, owner, title, process, created_at, updated_at, is_subagent, parent_id) FROM stdin;
a2a95634-0df8-4ac1-af7f-80e25d4101a2	desk	请付款	\N	1798567587044	1798567587321	0	\N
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
e95aec27-6187-4b36-a521-ca70fa0fd39b	jobs	0	{"id": "5edd9c59-5063-45ae-887d-da3c95b523ab"}	created	1000000	0	0	f	2026-12-29 18:06:26.947181+00	\N	\N	\N	00:00:05	2026-12-29 18:06:26.947181+00	\N	2027-12-29 18:06:26.948+00	\N	\N	standard
\.


--
-- Data for Name: queue; Type: TABLE DATA; Schema: skills_queue; Owner: -
--

COPY skills_queue.queue (name, policy, retry_limit, retry_delay, retry_backoff, expire_seconds, retention_minutes, dead_letter, partition_name, created_on, updated_on) FROM stdin;
jobs	standard	\N	\N	\N	\N	\N	\N	j54c379fa714714243ddb008a3ebcf2c13b227ef8b6477c7babc2aeb5	2026-12-29 18:06:19.66278+00	2026-12-29 18:06:19.66278+00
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
24	2026-12-29 18:06:27.708042+00	\N	\N
\.


--
-- Name: skills_deliveries skills_deliveries_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_deliveries
    ADD CONSTRAINT skills_deliveries_pkey PRIMARY KEY (id);


--
-- Name: skills_embeddings skills_embeddings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_embeddings
    ADD CONSTRAINT skills_embeddings_pkey PRIMARY KEY (id);


--
-- Name: skills_feedback skills_feedback_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_feedback
    ADD CONSTRAINT skills_feedback_pkey PRIMARY KEY (manifest, skill);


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
-- Name: skills_results skills_results_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_results
    ADD CONSTRAINT skills_results_pkey PRIMARY KEY (id);


--
-- Name: skills_thread_values skills_thread_values_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_thread_values
    ADD CONSTRAINT skills_thread_values_pkey PRIMARY KEY (thread_id, name);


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
-- Name: skills_deliveries_by_turn; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX skills_deliveries_by_turn ON public.skills_deliveries USING btree (webhook, due_at);


--
-- Name: skills_feedback_by_revision; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX skills_feedback_by_revision ON public.skills_feedback USING btree (manifest, revision);


--
-- Name: skills_jobs_by_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX skills_jobs_by_age ON public.skills_jobs USING btree (created_at);


--
-- Name: skills_jobs_by_lane; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX skills_jobs_by_lane ON public.skills_jobs USING btree (state, owner, manifest, layer, fingerprint, admission, created_at, id);


--
-- Name: skills_jobs_by_owner; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX skills_jobs_by_owner ON public.skills_jobs USING btree (owner, created_at);


--
-- Name: skills_jobs_by_request; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX skills_jobs_by_request ON public.skills_jobs USING btree (request) WHERE (request IS NOT NULL);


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
-- Name: skills_threads_by_parent; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX skills_threads_by_parent ON public.skills_threads USING btree (parent_id) WHERE (parent_id IS NOT NULL);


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
-- Name: skills_thread_values skills_thread_values_thread_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_thread_values
    ADD CONSTRAINT skills_thread_values_thread_id_fkey FOREIGN KEY (thread_id) REFERENCES public.skills_threads(id) ON DELETE CASCADE;


--
-- Name: skills_threads skills_threads_parent_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.skills_threads
    ADD CONSTRAINT skills_threads_parent_id_fkey FOREIGN KEY (parent_id) REFERENCES public.skills_threads(id) ON DELETE CASCADE;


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

\unrestrict iEncXpt0VsXI1J9YXb5JGfFjdvgnF38qzV5ERnLdaOuLnnDZBIoDs7hlj12807S

