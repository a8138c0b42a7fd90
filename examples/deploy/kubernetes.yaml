# The secret "skills" has SKILLS_API_KEY, SKILLS_DATABASE_URL, and the variables that your skills need.
apiVersion: apps/v1
kind: Deployment
metadata: { name: skills }
spec:
  replicas: 2
  strategy: { rollingUpdate: { maxUnavailable: 0 } }
  selector: { matchLabels: { app: skills } }
  template:
    metadata: { labels: { app: skills } }
    spec:
      # Longer than the pause below and SKILLS_SHUTDOWN_MS together.
      terminationGracePeriodSeconds: 45
      # The pod's own first process then reaps the programs that skills leave behind.
      shareProcessNamespace: true
      containers:
        - name: skills
          image: example.com/skills:1
          ports: [{ containerPort: 3000 }]
          envFrom: [{ secretRef: { name: skills } }]
          env: [{ name: SKILLS_ALLOWED_HOSTS, value: "skills,tools.example.com" }]
          readinessProbe: { httpGet: { path: /readyz, port: 3000 }, periodSeconds: 2 }
          livenessProbe: { httpGet: { path: /healthz, port: 3000 }, timeoutSeconds: 5 }
          # Requests keep coming for a moment after a pod is told to stop.
          lifecycle: { preStop: { exec: { command: [sleep, "5"] } } }
          resources: { requests: { cpu: 250m, memory: 256Mi } }
          securityContext: { runAsNonRoot: true }
---
apiVersion: v1
kind: Service
metadata: { name: skills }
spec:
  selector: { app: skills }
  ports: [{ port: 80, targetPort: 3000 }]
