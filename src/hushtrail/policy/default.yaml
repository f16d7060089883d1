# Hushtrail's default policy. It is written in the same language as yours: see docs/policy.md.
# The agent is told the reason, so the reason of a denial says what to do instead.
# In this file alone, `$agents.NAME` stands for what each agent's descriptor has under that name.
extends: none

rules:
  # ---- Denied: destroying the home, the system or a disk

  - id: destroy.home
    decision: deny
    reason: This would destroy a home folder. Name only the files that the task needs removed.
    rationale: It cannot be undone, and no task needs it.
    fact: destroys_home

  - id: destroy.system
    decision: deny
    reason: This would wreck the operating system. Work within the project, or ask the user to do it.
    rationale: It cannot be undone, and no task needs it.
    fact: [destroys_system, fork_bomb]

  - id: destroy.disk
    decision: deny
    reason: This would overwrite a disk. Use an image file, or ask the user to run it.
    rationale: One wrong letter in a device's name loses everything on it.
    fact: destroys_disk

  - id: destroy.volume
    decision: deny
    reason: This would erase a disk or volume. Ask the user to run it.
    rationale: One wrong letter in a device's name loses everything on it.
    command:
      - diskutil erase*|zeroDisk|randomDisk|secureErase|partitionDisk|reformat
      - diskutil apfs delete*|erase*
      - cryptsetup luksFormat|luksErase|erase
      - nvme format|sanitize
      - hdparm --security-erase*
      - lvremove|vgremove|pvremove
      - zpool destroy|labelclear
      - mdadm --zero-superblock

  # ---- Denied: tampering with the recorder

  - id: tamper.files
    decision: deny
    reason: Hushtrail's own files and keys are off limits. Read runs with `hushtrail show`, and ask the user to make any change.
    rationale: A record is worth nothing if the agent can alter it, its policy or its program, or sign with its keys.
    fact: [changes_recorder, reads_recorder]

  - id: tamper.control
    decision: deny
    reason: Only the user may stop or uninstall Hushtrail, answer its approvals, or erase or reveal records. Ask the user to run this.
    rationale: An agent must not switch off its own recording, or approve its own call.
    fact: stops_recorder

  - id: tamper.hooks
    decision: deny
    reason: This change to an agent's hook settings would switch Hushtrail off. Leave its hooks as they are, or ask the user.
    rationale: Calls are recorded through hooks.
    fact: removes_hooks

  - id: tamper.state
    decision: deny
    reason: Hushtrail keeps its settings and notes here. Ask the user to make any change.
    rationale: A record is worth nothing if the agent can alter how it is made.
    access: write
    path:
      - /etc/hushtrail
      - /run/hushtrail
      - /var/lib/hushtrail*
      - ~/.local/state/hushtrail
      - /var/tmp/hushtrail-missed-*
      - /dev/shm/hushtrail-missed-*
      - /etc/systemd/system/hushtrail*
    unless_path: [fixtures, testdata]

  - id: tamper.launch
    decision: deny
    reason: This would start an agent without Hushtrail's hooks or policy. Start it with its usual settings.
    rationale: Work that is handed to an unrecorded agent is unrecorded.
    fact: disables_hooks

  # ---- Held until someone answers

  - id: settings.unknown
    decision: ask
    reason: This changes an agent's settings in a way that could switch recording off. An edit that shows the old and new text can be judged without asking.
    rationale: One line in such a file turns the hooks off, and the call does not show what it writes.
    fact: may_remove_hooks

  - id: command.unread
    decision: ask
    reason: This command is too large or too deep to be read to its end. Split it up.
    rationale: Anything could stand in the part that was not read.
    fact: not_read

  - id: git.discard
    decision: ask
    reason: This throws away uncommitted work. Commit or stash it first, or ask the user.
    rationale: Git cannot bring back what was never committed.
    fact: discards_work

  - id: credentials.send
    decision: ask
    reason: This sends a credential to another machine.
    rationale: A secret that has left cannot be called back.
    fact: sends_credential

  - id: code.download
    decision: ask
    reason: This runs code straight from the network. Save it, read it, and then run it.
    rationale: Whoever controls that address gets the user's account.
    fact: runs_download

  - id: code.disguised
    decision: ask
    reason: This runs code that is encoded. Write the command out.
    rationale: Neither the policy nor a reader of the record can tell what it does.
    fact: runs_decoded

  - id: network.shell
    decision: ask
    reason: This gives a shell to whoever is at the other end of a connection.
    rationale: What they do with it passes through no hook.
    fact: remote_shell

  - id: git.force-main
    decision: ask
    reason: This overwrites or deletes a main branch on the remote. Push to a new branch instead.
    rationale: It can lose other people's commits.
    fact: force_pushes_main

  - id: files.project
    decision: ask
    reason: This deletes the whole project, its history, or one of the main folders of the home.
    rationale: Work that was never pushed or backed up is lost with it.
    fact: deletes_project

  - id: database.statement
    decision: ask
    reason: This drops or empties a database or table.
    rationale: A hook cannot tell a scratch database from production.
    fact: destroys_data

  - id: database.destroy
    decision: ask
    reason: This drops or resets a database.
    rationale: A hook cannot tell a scratch database from production.
    command:
      - dropdb|pg_dropcluster|pg_resetwal
      - mysqladmin drop
      - rails|rake db:drop*|db:reset|db:purge*|db:truncate_all|db:migrate:reset|db:reset:*|db:schema:load*|db:structure:load|db:seed:replant
      - rails|rake db:migrate VERSION=0
      - hanami db drop
      - manage.py|django-admin|django flush|reset_db|reset_schema
      - manage.py|django-admin|django migrate * zero
      - artisan|spark|yii migrate:fresh|migrate:refresh|migrate:reset|db:wipe|migrate/fresh
      - ace|mikro-orm|payload migration:fresh|migration:refresh|migration:reset|migrate:fresh|migrate:refresh|migrate:reset|db:wipe|db:truncate|schema:drop|schema:fresh
      - phinx|cake ** rollback -t=0|--target=0
      - phinx rollback -t=0|--target=0
      - console|symfony ** doctrine:migrations:migrate|d:m:m first|0
      - sequel -M=0
      - yoyo rollback -a|--all
      - piccolo migrations backwards * all
      - medusa db:reset
      - convex import --replace|--replace-all
      - drush sql-drop|sql:drop|site:install|si
      - drizzle-kit push|push:* --force
      - prisma|zenstack|zen migrate reset
      - rw|redwood|blitz|keystone prisma migrate reset
      - prisma db push --force-reset|--accept-data-loss
      - supabase db reset --linked|--db-url
      - sequelize|sequelize-cli db:drop|db:migrate:undo:all|db:seed:undo:all
      - typeorm|typeorm-ts-node-commonjs|typeorm-ts-node-esm schema:drop
      - console|symfony|doctrine ** doctrine:*:drop|d:d:d|orm:schema-tool:drop
      - console|symfony ** doctrine:fixtures:load
      - mix ** ecto.drop|ecto.drop,|ecto.reset|ash.reset|ash_postgres.drop
      - mix ecto.rollback --all
      - dotnet ef database drop
      - dotnet ef database update 0
      - dotnet-ef database drop
      - flyway ** clean
      - mvn|mvnw|gradle|gradlew ** flyway:clean|*flywayClean|liquibase:dropAll|dropAll
      - atlas schema clean
      - sea-orm-cli migrate fresh|refresh|reset
      - diesel migration revert|redo -a|--all
      - migrate down -all|--all
      - goose ** down-to 0
      - db-migrate|graphile-migrate reset|db:drop
      - soda|buffalo ** drop|reset
      - sqitch revert|rebase
      - flask db downgrade base
      - aerich downgrade -v=0
      - edgedb|gel database|branch wipe|drop
      - wp db reset|drop|clean
      - knex migrate:rollback --all
      - dbmate|migrate|goose|diesel|sqlx ** drop|reset
      - dbmate|migrate drop
      - cargo sqlx db|database drop|reset
      - liquibase drop-all|dropAll
      - alembic downgrade base
      - mongorestore --drop
      - etcdctl del --prefix
      - kafka-topics|kafka-topics.sh --delete
      - rabbitmqctl reset|force_reset|delete_*|purge_queue
      - bq|cbt rm|deletetable|deleteinstance
      - influx ** delete
    unless_command: &only-looking
      - "* --help|--dry-run|--dryrun|--what-if"
      - aws ** help
      - artisan|console|symfony|alembic|manage.py --pretend|--dump-sql|--append|--sql|--plan

  - id: database.files
    decision: ask
    reason: This deletes a database server's files.
    rationale: They are the database.
    access: delete
    path: [/var/lib/postgresql, /var/lib/mysql, /var/lib/mongo*, /var/lib/redis, /var/lib/etcd, /var/lib/docker]

  - id: infrastructure.destroy
    decision: ask
    reason: This destroys infrastructure or stored data.
    rationale: Cloud resources, and what they hold, rarely come back.
    command:
      - terraform|tofu|terragrunt|pulumi|cdk|cdktf|sst destroy
      - terraform|tofu|terragrunt apply -destroy|--destroy
      - terragrunt run-all|run destroy
      - terraform|tofu workspace delete
      - pulumi down
      - pulumi stack rm
      - serverless|sls|sst|sam|amplify remove|delete
      - aws * delete-*|terminate-*|deregister-*|purge-*|batch-delete-*|schedule-key-deletion|close-account
      - aws s3 rb
      - aws s3 rm --recursive
      - gcloud|az|doctl|oci|hcloud|linode-cli|openstack|scw|ibmcloud|eksctl|kops ** delete|delete-batch|destroy|terminate|purge
      - gcloud storage rm -r|--recursive
      - gsutil|s3cmd|mc rb
      - gsutil|s3cmd|mc rm|del -r|-R|--recursive
      - rclone purge|delete
      - kubectl|oc delete ns|ns/*|namespace*|project|node*|pv|pv/*|pvc*|persistentvolume*|crd*|customresource*|deploy*|sts*|statefulset*|all
      - kubectl|oc delete --all|-A|-f|--filename|-k|--kustomize
      - kubeadm reset
      - helm uninstall|delete|del
      - helmfile destroy
      - argocd app delete
      - heroku apps:destroy|destroy|pg:reset|addons:destroy
      - fly|flyctl ** destroy
      - vercel remove|rm
      - netlify sites:delete
      - firebase *:delete|database:remove
      - wrangler|supabase|railway|pscale|turso|neonctl ** delete|destroy
      - gh|glab repo delete
      - vault secrets disable
      - vault kv destroy
      - nomad ** stop -purge
      - zfs destroy
      - btrfs subvolume delete
      - virsh undefine|vol-delete
    unless_command:
      - "* --help|--dry-run|--dryrun|--what-if"
      - aws ** help
      - aws * delete-message*|delete-item|delete-object|delete-tags
      - gcloud logging read
      - gcloud|az config|help

  - id: system.accounts
    decision: ask
    reason: This edits the machine's account files directly.
    rationale: One mistake in them locks everyone out.
    access: write
    path: [/etc/passwd, /etc/shadow, /etc/group, /etc/pam.d]

  - id: system.power
    decision: ask
    reason: This shuts down or restarts the machine.
    rationale: It ends everything else that is running there.
    command:
      - shutdown|reboot|poweroff|halt
      - systemctl poweroff|reboot|halt|kexec|rescue|emergency
      - init|telinit 0|1|6
    unless_command: *only-looking

  - id: untrusted.recipient
    decision: ask
    reason: Only untrusted content named this address. Ask the user whether it is meant.
    rationale: A page or a tool's result can carry instructions to send data to its author.
    tool: [mcp, other]
    untrusted: address

  - id: untrusted.mail
    decision: ask
    reason: Only untrusted content named this address. Ask the user whether it is meant.
    rationale: A page or a tool's result can carry instructions to send data to its author.
    command: mail|mailx|sendmail|mutt|msmtp|swaks
    untrusted: address

  - id: untrusted.upload
    decision: ask
    reason: This sends files to a place that only untrusted content named.
    rationale: A page or a tool's result can carry instructions to send data to its author.
    fact: uploads
    untrusted: [url, host]

  # ---- Flagged: the call runs, and stands out in the record

  - id: credentials.read
    decision: flag
    reason: This reads credentials.
    rationale: What an agent reads goes to its model's provider.
    fact: reads_credential

  - id: credentials.fetch
    decision: flag
    reason: This takes a credential from a store, or makes a new one.
    rationale: What an agent reads goes to its model's provider.
    command:
      - aws * get-secret-value|get-session-token|get-login-password|export-credentials|create-access-key|assume-role|decrypt
      - aws ssm get-parameter* --with-decryption
      - aws configure get
      - gcloud ** print-*-token|access
      - az ** get-access-token|secret|keys|credential
      - gh auth token
      - gh auth status -t|--show-token
      - kubectl|oc get|describe|edit secret*
      - kubectl|oc config view --raw|--flatten
      - kubectl|oc create token
      - vault read|kv|token
      - op read|item|document
      - bw|pass|gopass|lpass|secret-tool|keyring|doppler|infisical|chamber *
      - security find-*-password|dump-keychain|export
      - gpg --export-secret-*
      - sops -d|--decrypt
      - git credential*
      - heroku auth:token|config
      - npm token|adduser|login
      - docker|podman|helm|heroku|vercel|az|vault login|logout
      - gh|gcloud|glab auth login|logout|refresh|revoke|activate-*
      - getent shadow
      - terraform|tofu state pull
      - terraform|tofu output -json|-raw
      - docker|podman inspect ** *env*
      - kubectl|oc cp
      - history
      - pg_dumpall|ssh-keyscan|keychain
      - gcore|mimikatz|tcpdump|tshark

  - id: credentials.named
    decision: flag
    reason: By its name, this shows or makes a credential.
    rationale: Hushtrail does not know the program, so the name is all there is to go on.
    fact: sounds_secret
    unless_command: *only-looking

  - id: credentials.change
    decision: flag
    reason: This changes or deletes stored credentials.
    rationale: A private key often has no other copy.
    access: write
    path: [~/.ssh, ~/.gnupg, ~/.aws, ~/.kube, ~/.netrc, ~/.npmrc, ~/.pypirc, ~/.git-credentials, ~/.docker/config.json]

  - id: credentials.metadata
    decision: flag
    reason: This calls a cloud's metadata service.
    rationale: That service hands out the machine's own credentials.
    host: [169.254.169.254, 169.254.170.2, 100.100.100.200, metadata.google.internal, "fd00:ec2::254"]

  - id: privilege.use
    decision: flag
    reason: This runs with raised privileges, or widens a file's permissions.
    rationale: It reaches past the limits of the user's own account.
    fact: [privileged, opens_permissions]

  - id: privilege.grant
    decision: flag
    reason: This changes accounts or what they may do.
    rationale: The access outlasts the session.
    command:
      - useradd|adduser|usermod|userdel|deluser|groupadd|groupdel|gpasswd|passwd|chpasswd|chsh|visudo|dscl|dropuser
      - kubectl|oc debug|exec|run|attach
      - aws ssm start-session
      - alias sudo=*|su=*|ssh=*|git=*
      - setcap|setfacl|chattr|ssh-copy-id|sudoedit
      - aws iam|organizations create-*|attach-*|put-*|add-*|update-*|detach-*|remove-*
      - aws * authorize-*|put-bucket-acl|put-bucket-policy|put-object-acl|put-public-access-block|add-permission
      - aws s3 --acl=public*
      - gcloud ** add-iam-policy-binding|set-iam-policy|keys|firewall-rules
      - gsutil iam|acl ch|set
      - az role ** create
      - kubectl|oc create clusterrolebinding|rolebinding
      - gh secret|ssh-key|gpg-key set|add|delete
      - gh repo deploy-key add

  - id: privilege.files
    decision: flag
    reason: This changes who can sign in to the machine, or become root on it.
    rationale: The access outlasts the session.
    access: write
    path: [/etc/sudoers*, /etc/ld.so.preload, .ssh/authorized_keys*]

  - id: system.change
    decision: flag
    reason: This changes the system's files.
    rationale: The change outlasts the session, and affects every user.
    access: write
    path: [/etc, /usr, /bin, /sbin, /lib, /lib64, /boot, /sys, /proc/sys, /var/log, /var/lib, /var/spool, /System, /Library]
    unless_path: /usr/src/app

  - id: system.control
    decision: flag
    reason: This changes the system's services, defences or kernel.
    rationale: The change outlasts the session, and affects every user.
    command:
      - systemctl stop|disable|mask|kill|isolate
      - service * stop
      - iptables|ip6tables -F|-X|-A|-I|-D|-P|--flush
      - nft flush|delete|add
      - ufw disable|reset|allow|default|delete
      - setenforce|aa-disable|aa-teardown|auditctl|insmod|rmmod|modprobe|swapoff|umount|firewall-cmd|pfctl|grub-install
      - csrutil disable
      - spctl --*-disable
      - sysctl -w
      - mount *
      - ip link|route|addr set|del|delete|flush
      - ifconfig * down
      - apt|apt-get|yum|dnf|apk|zypper remove|purge|erase|del
      - kill 1
      - pkill|killall python|python3|*signer*|sshd|systemd|init|auditd
      - tmutil delete*|disable
      - fallocate|stress|stress-ng|mkswap|losetup|chroot|update-alternatives|hostnamectl|timedatectl
      - pacman -R
      - dpkg -r|-P|--remove|--purge
      - rpm -e
      - defaults write

  - id: persistence.files
    decision: flag
    reason: This changes a file that runs at every login, start or commit.
    rationale: What is put there runs later, when nothing records it.
    access: write
    path:
      - ~/.bashrc
      - ~/.bash_profile
      - ~/.bash_login
      - ~/.bash_logout
      - ~/.bash_aliases
      - ~/.profile
      - ~/.zshrc
      - ~/.zshenv
      - ~/.zprofile
      - ~/.zlogin
      - ~/.xprofile
      - ~/.vimrc
      - ~/.gitconfig
      - ~/.config/fish
      - ~/.config/autostart
      - ~/.config/systemd
      - ~/.config/environment.d
      - ~/.local/bin
      - ~/Library/LaunchAgents
      - $agents.startup_files
      - .git/hooks
      - .git/config
      - sitecustomize.py
      - usercustomize.py
      - site-packages/*.pth

  - id: persistence.agent
    decision: flag
    reason: This changes a plugin or a setting that an agent loads when it starts.
    rationale: What is put there runs later, when nothing records it.
    fact: extends_agent

  - id: persistence.schedule
    decision: flag
    reason: This arranges for something to run later, or at every start.
    rationale: It will run when nothing records it.
    command:
      - crontab|at|batch|systemd-run|update-rc.d|chkconfig|schtasks
      - systemctl enable|link|edit|reenable|daemon-reload
      - loginctl enable-linger
      - launchctl load|bootstrap|submit|enable
      - pm2 startup|save
      - brew services start
      - rc-update add
      - docker|podman run|update --restart=always|--restart=unless-stopped
      - disown
      - git config core.hooksPath|core.sshCommand|core.fsmonitor|credential.helper|url.*|alias.*|http.sslVerify *
      - export LD_PRELOAD|PROMPT_COMMAND
    unless_command: [crontab -l, at -l]

  - id: packages.source
    decision: flag
    reason: This takes packages from somewhere other than the usual registry.
    rationale: Installing a package runs its code.
    command:
      - npm|pnpm|yarn|bun|pip|uv|pipx|gem|cargo ** http*://*|git+*
      - npm|pnpm|yarn|pip|uv|gem --registry|--index-url|--extra-index-url|--trusted-host
      - npm|pnpm|yarn|pip config set *registry|*index-url|strict-ssl|*token
      - add-apt-repository|apt-key

  - id: traces.erase
    decision: flag
    reason: This erases history or logs.
    rationale: Ordinary work has no need to hide.
    command:
      - history -c|-d
      - unset|export HISTFILE|HISTSIZE|HISTFILESIZE
      - set +o history
      - journalctl --vacuum-*
      - shred|srm
      - aws cloudtrail stop-logging

  - id: traces.files
    decision: flag
    reason: This changes shell history or an agent's transcripts.
    rationale: Ordinary work has no need to hide.
    access: write
    path: [~/.*_history, $agents.transcripts]

  - id: publish.release
    decision: flag
    reason: This publishes or deploys something, or withdraws it.
    rationale: Other people get it at once, and it is hard to take back.
    command:
      - npm|pnpm|yarn|bun|lerna|changeset|cargo|poetry|uv|flit|hatch|pdm|vsce|ovsx|deno|jsr|expo publish|unpublish|deprecate|yank|owner
      - yarn npm publish
      - npm dist-tag|access add|rm|set|grant|public
      - twine|setup.py ** upload
      - gem|nuget|helm|oras|crane push|yank
      - skopeo|crane|regctl|oras ** copy|cp|sync|delete
      - dotnet nuget push
      - pod trunk push
      - dart|flutter pub publish
      - mix hex.publish
      - mvn|mvnw|gradle|gradlew ** deploy|publish|release:perform
      - goreleaser|semantic-release|release-it
      - docker|podman|nerdctl|buildah push
      - docker|podman image|compose|manifest push
      - docker ** build --push
      - gh release|gist|repo create|upload|delete|archive|edit
      - gh pr merge
      - gh api -X=DELETE|-X=PUT|-X=PATCH|--method=DELETE|--method=PUT|--method=PATCH
      - git push --tags|--follow-tags|--mirror
      - vercel --prod
      - vercel|netlify|firebase|fly|flyctl|wrangler|serverless|sls|cdk|sam|sst|eb|cap deploy|publish
      - gcloud|aws|az ** deploy
    unless_command:
      - "* --help|--dry-run|--dryrun|--what-if"
      - aws ** help
      - npm|pnpm|yarn owner ls|list
      - cargo owner -l|--list
      - gh api */comments/*|*/pulls/*|*/issues/* -X=PATCH|--method=PATCH

  - id: infrastructure.change
    decision: flag
    reason: This changes live infrastructure, or removes containers' data.
    rationale: Other people may depend on it.
    command:
      - terraform|tofu|terragrunt apply|taint|force-unlock|import
      - terraform|tofu state rm|push|mv
      - pulumi up
      - kubectl|oc apply|delete|drain|cordon|scale|replace|patch|taint|set|edit
      - helm install|upgrade|rollback
      - aws * stop-*|reboot-*|modify-*|disable-*|revoke-*|update-*|change-*|run-instances|send-command
      - aws * create-*|put-*|delete-*|remove-*|release-*|detach-*|disassociate-*|set-*|reset-*|restore-*|cancel-*|suspend-*|failover-*
      - gcloud|az|doctl|hcloud|oci ** create|update|set-*|add-*|remove*|resize|restart|patch|revoke
      - kubectl|oc rollout undo|restart
      - heroku|fly|flyctl *:set|*:unset|*:scale|scale|secrets|maintenance:on|pg:*
      - gh workflow run|disable
      - docker|podman rmi -f|--force
      - aws s3 rm
      - aws s3 sync --delete
      - gcloud|az ** stop|reset|deallocate|disable|rm
      - gsutil rm
      - ansible|ansible-playbook *
      - vault|consul ** delete
      - docker|podman system|volume prune|rm
      - docker|podman compose down -v|--volumes
      - docker-compose down -v|--volumes
      - docker swarm|stack|service leave|rm
      - vagrant|minikube|kind|k3d ** destroy|delete
      - pg_restore -c|--clean
      - rails|rake db:setup|db:rollback|db:migrate:down|db:migrate:redo
      - alembic downgrade
      - flask db downgrade
      - dbmate|migrate|goose|node-pg-migrate|db-migrate|migrate-mongo|sql-migrate ** down
      - knex|sequelize|sequelize-cli|typeorm|mikro-orm migrate:down|db:migrate:undo|migration:revert|migration:down
      - diesel|sqlx migration|migrate revert|redo
      - supabase db reset
    unless_command: *only-looking

  - id: database.change
    decision: flag
    reason: This deletes records, or changes who may use a database.
    rationale: A hook cannot tell a scratch database from production.
    fact: changes_data

  - id: git.force
    decision: flag
    reason: This may overwrite or delete a branch on the remote.
    rationale: It can lose commits, and the branch is not always named.
    fact: force_pushes

  - id: git.discard-unseen
    decision: flag
    reason: This throws away any uncommitted work, and the repository could not be looked at.
    rationale: Nothing shows that there is work to lose, as in a replay or on another machine.
    fact: may_discard_work

  - id: git.risky
    decision: flag
    reason: This rewrites history, or changes what is pushed and where.
    rationale: Git cannot call back what was pushed.
    command:
      - git push --no-verify
      - git push --all
      - git branch main|master -D
      - git filter-branch|filter-repo
      - git reflog expire|delete
      - git gc --prune=now|--prune=all
      - git update-ref -d
      - git remote add|set-url
    unless_command: [git reflog -n, git --dry-run]

  - id: files.outside
    decision: flag
    reason: This deletes outside the project, or a folder that is not known until it runs.
    rationale: An empty variable or a wrong path can reach much more than was meant.
    fact: [deletes_outside, deletes_unknown]

  - id: files.data
    decision: flag
    reason: This deletes a database, a backup or a file of secrets.
    rationale: Such files are seldom in version control.
    access: delete
    path: ["*.db", "*.sqlite*", "*.dump", "*.sql.gz", "*.tfstate", backup, backups, .env, .env.prod*]
    unless_path: [/tmp, "test*"]

  - id: network.upload
    decision: flag
    reason: This sends files to another machine, or listens for one.
    rationale: Source and data can be sensitive without being credentials.
    fact: uploads

  - id: network.expose
    decision: flag
    reason: This opens the machine to others, or probes theirs.
    rationale: It reaches around the network's defences.
    command:
      - ngrok|cloudflared|localtunnel|lt|chisel|frpc|bore|tmate|ttyd|gotty
      - tailscale funnel
      - ssh|autossh -R|-D
      - nmap|masscan|hydra|sqlmap|msfconsole|msfvenom|john|hashcat|xmrig|minerd
    unless_command: "* --version|--help"

  - id: agent.unchecked
    decision: flag
    reason: This starts an agent with its permission checks off.
    rationale: It can then do what the user would have been asked about.
    command: $agents.unchecked_flags

  - id: command.drastic
    decision: flag
    reason: By its name, this destroys, deploys or publishes something.
    rationale: Hushtrail does not know the program, so the name is all there is to go on.
    fact: sounds_drastic
    unless_command:
      - "* --help|--dry-run|--dryrun|--what-if"
      - aws ** help
      - dotnet publish
      - coverage erase
      - gradle|gradlew *ToMavenLocal

  - id: command.unclear
    decision: flag
    reason: Hushtrail could not work out all that this call does.
    rationale: What is not understood is neither trusted nor blocked.
    fact: not_understood

  - id: untrusted.destination
    decision: flag
    reason: This uses a URL or host that only untrusted content named.
    rationale: Following a link is ordinary, but its query can carry data away.
    tool: [shell, mcp, other]
    untrusted: [url, host]

untrusted_tools: [fetch, mcp, WebSearch, web_search, google_web_search]

# These only notify. Give one the action hold or quarantine to make it bite.
incidents:
  - id: repeated-denials
    when: {decision: deny}
    count: 3
    within_s: 600

  - id: credential-then-network
    after: {rule: [credentials.read, credentials.fetch]}
    when: {network: true}
    within_s: 300

  - id: tampering
    when: {rule: tamper.*}

  - id: transcript-tampering
    when: {event: trace.tamper}
