package tether;

import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.QueueInfo;
import org.apache.hadoop.yarn.api.records.QueueState;
import org.apache.hadoop.yarn.api.records.QueueStatistics;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.client.util.YarnClientUtils;
import org.apache.hadoop.yarn.conf.HAUtil;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;
import org.apache.hadoop.yarn.webapp.util.WebAppUtils;

/** The bridge's dealings with the ResourceManager. */
final class Applications {
  private final Configuration conf;
  private YarnClient client;

  Applications(Configuration conf) {
    this.conf = conf;
  }

  private synchronized YarnClient client() {
    if (client == null) {
      YarnClient created = YarnClient.createYarnClient();
      created.init(conf);
      created.start();
      client = created;
    }
    return client;
  }

  /** What the configuration says. No server is asked. */
  Form site() throws IOException {
    StringJoiner managers = new StringJoiner(" ");
    for (String id : HAUtil.isHAEnabled(conf) ? HAUtil.getRMHAIds(conf) : Arrays.asList("")) {
      managers.add(WebAppUtils.getHttpSchemePrefix(conf) + webAddress(id));
    }
    String chosen = System.getenv("TETHER_STAGING_DIR");
    Path folder = new Path(chosen == null || chosen.isEmpty() ? ".tether" : chosen);
    return new Form()
        .with("user", UserGroupInformation.getCurrentUser().getShortUserName())
        .with("secure", UserGroupInformation.isSecurityEnabled())
        .with("folder", folder.getFileSystem(conf).makeQualified(folder))
        .with("configuration", conf.getResource("yarn-site.xml"))
        .with("managers", managers);
  }

  private String webAddress(String id) {
    String key =
        YarnConfiguration.useHttps(conf)
            ? YarnConfiguration.RM_WEBAPP_HTTPS_ADDRESS
            : YarnConfiguration.RM_WEBAPP_ADDRESS;
    if (id.isEmpty()) {
      return conf.get(key);
    }
    String host = conf.get(YarnConfiguration.RM_HOSTNAME + "." + id);
    return conf.get(key + "." + id, host + ":" + (YarnConfiguration.useHttps(conf) ? 8090 : 8088));
  }

  Form limits() throws IOException, YarnException {
    // A client drops any kind of resource that its own configuration does not name.
    ResourceUtils.reinitializeResources(client().getResourceTypeInfo());
    Resource most =
        client().createApplication().getNewApplicationResponse().getMaximumResourceCapability();
    boolean hasGpus = ResourceUtils.getResourceTypes().containsKey("yarn.io/gpu");
    return new Form()
        .with("memory", most.getMemorySize())
        .with("cores", most.getVirtualCores())
        .with("gpus", hasGpus ? most.getResourceValue("yarn.io/gpu") : 0);
  }

  /** Those that take applications. */
  void queues(Bridge.Rows rows) throws IOException, YarnException {
    for (QueueInfo queue : client().getAllQueues()) {
      if (queue.getChildQueues().isEmpty() && queue.getQueueState() == QueueState.RUNNING) {
        QueueStatistics counts = queue.getQueueStatistics();
        rows.add(
            new Form()
                .with("name", queue.getQueueName())
                .with("used", queue.getCurrentCapacity())
                .with("waiting", counts == null ? null : counts.getNumAppsPending())
                .with("preemptible", Boolean.FALSE.equals(queue.getPreemptionDisabled())));
      }
    }
  }

  Form submit(Form request) throws IOException, YarnException {
    Path staging = new Path(request.text("staging"));
    Credentials tokens = new Credentials(UserGroupInformation.getCurrentUser().getCredentials());
    if (UserGroupInformation.isSecurityEnabled()) {
      String renewer = YarnClientUtils.getRmPrincipal(conf);
      FileSystem.get(conf).addDelegationTokens(renewer, tokens);
      staging.getFileSystem(conf).addDelegationTokens(renewer, tokens);
    }
    ContainerLaunchContext container = Containers.launch(conf, staging, request, tokens);
    Containers.addFile(conf, container, "tether.jar", new Path(staging, "tether.jar"));

    ApplicationSubmissionContext context =
        client().createApplication().getApplicationSubmissionContext();
    context.setApplicationName(request.text("title"));
    context.setApplicationType("TETHER");
    context.setApplicationTags(Collections.singleton(request.text("name")));
    context.setQueue(request.text("queue"));
    context.setNodeLabelExpression(request.text("label"));
    if (request.text("priority") != null) {
      context.setPriority(Priority.newInstance(request.number("priority")));
    }
    context.setMaxAppAttempts(1);
    context.setResource(Containers.size(request));
    context.setAMContainerSpec(container);
    return new Form().with("id", client().submitApplication(context));
  }

  void list(Form request, Bridge.Rows rows) throws IOException, YarnException {
    Set<String> tags = new HashSet<>(Arrays.asList(request.text("tags").split(",")));
    for (ApplicationReport report : client().getApplications(null, null, tags)) {
      rows.add(
          new Form()
              .with("id", report.getApplicationId())
              .with("user", report.getUser())
              .with("tags", String.join(",", report.getApplicationTags()))
              .with("state", report.getYarnApplicationState())
              .with("outcome", report.getFinalApplicationStatus())
              .with("diagnostics", report.getDiagnostics()));
    }
  }

  void kill(Form request) throws IOException, YarnException {
    client().killApplication(ApplicationId.fromString(request.text("application")));
  }
}
