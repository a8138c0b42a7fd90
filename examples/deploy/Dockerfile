# Put this in your project's root, beside the packed skill-dispatcher-*.tgz. Build it with: docker build --tag skills .
# Run it with: docker run --init --stop-timeout 45 --publish 3000:3000 --env SKILLS_API_KEY --volume skills-data:/data skills
# Python skills also need python3 in the image.
FROM node:24-slim
WORKDIR /app
COPY package.json package-lock.json *.tgz ./
RUN npm ci --omit=dev && install --directory --owner=node /data
COPY . .
ENV SKILLS_HOST=0.0.0.0 SKILLS_DATA_DIR=/data SKILLS_WORKSPACE=/data/workspace
ENV SKILLS_WATCH=off SKILLS_LOG_FORMAT=json SKILLS_READY_WHEN_LOADED=true
USER 1000
EXPOSE 3000
# Not through npm, so that SIGTERM reaches the service.
CMD ["node", "node_modules/skill-dispatcher/dist/cli.js", "serve"]
