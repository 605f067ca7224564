# shellcheck shell=bash
# Writes the test cluster's configuration into $DIR/conf. Sourced by yarn-cluster.sh.

as_xml() {  # name=value lines on the input
    echo '<configuration>'
    sed -nE 's|^([^=]+)=(.*)|  <property><name>\1</name><value>\2</value></property>|p'
    echo '</configuration>'
}

if_secure() { if [ -n "$SECURE" ]; then cat; fi; }

logins() {  # pairs of a principal's key and a keytab's key
    while [ $# -gt 0 ]; do
        printf '%s\n' "$1=hadoop/master@$REALM" "$2=$DIR/kdc/hadoop.keytab"
        shift 2
    done
}

core_site() {
    echo "fs.defaultFS=hdfs://$MASTER:8020"
    echo "hadoop.tmp.dir=$DIR/data/\${host}"
    echo local.fs=LocalFs  # NodeManagers name another.
    echo "fs.AbstractFileSystem.file.impl=org.apache.hadoop.fs.local.\${local.fs}"
    if_secure <<CONF
hadoop.security.authentication=kerberos
hadoop.security.authorization=true
hadoop.http.authentication.type=kerberos
hadoop.http.authentication.simple.anonymous.allowed=false
hadoop.http.authentication.kerberos.principal=*
hadoop.http.authentication.kerberos.keytab=$DIR/kdc/hadoop.keytab
hadoop.http.filter.initializers=org.apache.hadoop.security.AuthenticationFilterInitializer
CONF
}

hdfs_site() {
    cat <<CONF
dfs.replication=1
dfs.namenode.http-address=$MASTER:9870
dfs.datanode.hostname=$MASTER
dfs.namenode.safemode.extension=0
CONF
    if_secure <<CONF
$(logins dfs.namenode.{kerberos.principal,keytab.file} dfs.datanode.{kerberos.principal,keytab.file})
dfs.web.authentication.kerberos.principal=HTTP/master@$REALM
dfs.web.authentication.kerberos.keytab=$DIR/kdc/hadoop.keytab
dfs.block.access.token.enable=true
ignore.secure.ports.for.testing=true
CONF
}

two_resource_managers() {
    local id service
    echo yarn.resourcemanager.{ha.enabled=true,ha.rm-ids=rm1\,rm2,cluster-id=test} | tr ' ' '\n'
    echo yarn.resourcemanager.ha.automatic-failover.enabled=false
    for id in 1 2; do
        echo "yarn.resourcemanager.hostname.rm$id=master"
        for service in :32 scheduler.:30 resource-tracker.:31 admin.:33 webapp.:88; do
            echo "yarn.resourcemanager.${service%:*}address.rm$id=master:8$((id - 1))${service#*:}"
        done
    done
}

# With no cgroups, memory limits hold only if `memory.enforced` is off, which makes nodes poll.
# Virtual memory is not checked, since Spark's driver reserves more than the 2.1 times that YARN allows.
yarn_site() {
    local preemption=yarn.resourcemanager.monitor.capacity.preemption
    cat <<CONF
yarn.resourcemanager.hostname=$MASTER
yarn.resourcemanager.recovery.enabled=true
yarn.resourcemanager.store.class=org.apache.hadoop.yarn.server.resourcemanager.recovery.FileSystemRMStateStore
yarn.resourcemanager.fs.state-store.uri=file://$DIR/data/master/state
yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms=1000
yarn.resourcemanager.connect.retry-interval.ms=1000
yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=300
yarn.resourcemanager.scheduler.monitor.enable=true
$preemption.monitoring_interval=1000
$preemption.max_wait_before_kill=2000
$preemption.total_preemption_per_round=1
$preemption.natural_termination_factor=1
yarn.cluster.max-application-priority=10
yarn.scheduler.minimum-allocation-mb=128
yarn.scheduler.maximum-allocation-mb=8192
yarn.scheduler.maximum-allocation-vcores=4
yarn.nm.liveness-monitor.expiry-interval-ms=60000
yarn.nodemanager.address=0.0.0.0:8041
yarn.nodemanager.resource.memory-mb=8192
yarn.nodemanager.resource.cpu-vcores=4
yarn.nodemanager.resource.memory.enforced=false
yarn.nodemanager.vmem-check-enabled=false
yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage=100
yarn.nodemanager.log-dirs=$DIR/data/\${host}/containers
CONF
    if [ -n "$SECURE" ]; then
        logins yarn.resourcemanager.{principal,keytab} yarn.nodemanager.{principal,keytab}
        two_resource_managers
    else
        # With Kerberos, aggregation needs Hadoop's native library, which Maven does not have.
        echo yarn.log-aggregation-enable=true
    fi
}

# Each queue may borrow the whole cluster. `urgent` takes its half back, and runs one application.
capacity_scheduler() {
    sed 's/^/yarn.scheduler.capacity./' <<CONF
resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator
node-locality-delay=-1
per-node-heartbeat.multiple-assignments-enabled=false
root.queues=default,urgent
root.default.capacity=50
root.default.user-limit-factor=2
root.default.maximum-am-resource-percent=1
root.urgent.capacity=50
root.urgent.user-limit-factor=2
root.urgent.maximum-am-resource-percent=0.01
CONF
}

configure() {
    local conf=$DIR/conf id
    # HDFS wants its web pages on the classpath, and its jar has none. WebHDFS works without them.
    mkdir -p "$conf"/webapps/{hdfs,datanode,static}
    core_site | as_xml > "$conf/core-site.xml"
    hdfs_site | as_xml > "$conf/hdfs-site.xml"
    yarn_site | as_xml > "$conf/yarn-site.xml"
    capacity_scheduler | as_xml > "$conf/capacity-scheduler.xml"
    echo | as_xml > "$conf/hadoop-policy.xml"
    if [ -z "$SECURE" ]; then
        # YARN counts these GPUs. With no driver, it cannot confine a container to its own.
        echo yarn.resource-types=yarn.io/gpu | as_xml > "$conf/resource-types.xml"
        echo yarn.nodemanager.resource-type.yarn.io/gpu=2 | as_xml > "$conf/node-resources.xml"
    fi
    cat > "$conf/hadoop-env.sh" <<CONF
export JAVA_HOME=$JAVA
HADOOP_OPTS="$JAVA_OPTIONS -XX:TieredStopAtLevel=1 \$HADOOP_OPTS"
CONF
    cat > "$conf/log4j.properties" <<'CONF'
hadoop.root.logger=INFO,console
log4j.rootLogger=${hadoop.root.logger}
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
CONF
    for id in ${SECURE:+rm1 rm2}; do  # On one host, each must be told which it is.
        cp -R "$conf" "$conf-$id"
        { yarn_site; echo "yarn.resourcemanager.ha.id=$id"; } | as_xml > "$conf-$id/yarn-site.xml"
    done
}
