# shellcheck shell=bash
# What a real site has besides nodes: accounting, QOS, GPUs and rules. Sourced by slurm-cluster.sh.

site_config() {
    cat <<CONF
PluginDir=$NEW_LIBRARIES/slurm-wlm
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=$NET.1
AccountingStoragePort=$((PORT + 2))
AccountingStoragePass=$DIR/munge/socket
AccountingStorageEnforce=limits,qos,safe
AccountingStorageTRES=gres/gpu,gres/gpu:a100
AccountingStoreFlags=job_script,job_env
GresTypes=gpu
JobSubmitPlugins=lua
PartitionName=whole Nodes=ALL MaxTime=8:00:00 PriorityTier=1 PreemptMode=OFF OverSubscribe=EXCLUSIVE
PartitionName=special Nodes=ALL MaxTime=8:00:00 PriorityTier=1 PreemptMode=OFF AllowQos=special
PartitionName=lean Nodes=ALL MaxTime=8:00:00 PriorityTier=1 PreemptMode=OFF MaxMemPerCPU=1000
PartitionName=strict Nodes=ALL MaxTime=8:00:00 PriorityTier=1 PreemptMode=OFF
CONF
}

write_site_files() {
    local gpu
    # Slurm hands out any device as a GPU. These are /dev/null.
    for gpu in 0 1; do [ -e "$DIR/gpu$gpu" ] || mknod "$DIR/gpu$gpu" c 1 3; done
    echo "Name=gpu Type=a100 File=$DIR/gpu[0-1]" > "$DIR/gres.conf"
    cp "$(dirname "${BASH_SOURCE[0]}")/job_submit.lua" "$DIR"
    install -m 600 -o slurm /dev/stdin "$DIR/slurmdbd.conf" <<CONF
AuthType=auth/munge
AuthInfo=socket=$DIR/munge/socket
CommunicationParameters=NoInAddrAny
DbdHost=login
DbdPort=$((PORT + 2))
SlurmUser=slurm
PluginDir=$NEW_LIBRARIES/slurm-wlm
PidFile=$DIR/dbd/pid
LogFile=$DIR/dbd/log
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=slurm
CONF
}

eventually() {
    for _ in $(seq 300); do "$@" &>/dev/null && return; sleep 0.2; done
    echo "No success from $1. See the logs in $DIR/dbd." >&2; return 1
}

# The database has no network port, and lets in only the user slurm.
start_accounting() {
    local own=$DIR/dbd
    install -d -m 700 -o slurm "$own"
    local options=(--no-defaults --user=slurm "--datadir=$own/data" --innodb-log-file-size=8M
        --innodb-flush-log-at-trx-commit=0 --debug-no-sync)
    mariadb-install-db "${options[@]}" --skip-test-db --auth-root-socket-user=slurm > "$own/install.log" 2>&1
    setsid --fork mariadbd "${options[@]}" --skip-networking "--socket=$own/socket" \
        "--pid-file=$own/mariadb.pid" < /dev/null &> "$own/mariadb.log"
    eventually test -S "$own/socket"
    as_host login env -i MYSQL_UNIX_PORT="$own/socket" SLURM_CONF="$SLURM_CONF" "$DIR/bin/slurmdbd"
    eventually sacctmgr show cluster
    add_associations > "$own/associations.log"
}

add_associations() {
    sacctmgr -i add cluster "test$NAME"
    sacctmgr -i add qos special
    sacctmgr -i add qos small MaxTRESPerUser=cpu=2
    sacctmgr -i add qos few MaxSubmitJobsPerUser=3
    sacctmgr -i add qos brief MaxWall=30
    sacctmgr -i add qos large MinTRESPerJob=cpu=4
    sacctmgr -i add qos staff
    sacctmgr -i add account research QOS=normal,special,small,few,brief,large DefaultQOS=normal
    sacctmgr -i add account spent GrpTRESMins=cpu=5
    sacctmgr -i add account narrow GrpTRES=mem=2G
    sacctmgr -i add user "${USERS// /,}" Account=research,spent,narrow DefaultAccount=research
}
