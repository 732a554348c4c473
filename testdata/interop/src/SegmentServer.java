import com.fasterxml.jackson.databind.JsonNode;
import java.io.File;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.tuple.Pair;
import org.apache.pinot.common.metrics.ServerMetrics;
import org.apache.pinot.core.data.manager.InstanceDataManager;
import org.apache.pinot.core.data.manager.offline.ImmutableSegmentDataManager;
import org.apache.pinot.core.query.executor.ServerQueryExecutorV1Impl;
import org.apache.pinot.segment.local.data.manager.SegmentDataManager;
import org.apache.pinot.segment.local.data.manager.TableDataManager;
import org.apache.pinot.segment.local.indexsegment.immutable.ImmutableSegmentLoader;
import org.apache.pinot.segment.local.segment.creator.impl.SegmentIndexCreationDriverImpl;
import org.apache.pinot.segment.local.segment.index.loader.IndexLoadingConfig;
import org.apache.pinot.segment.local.segment.readers.GenericRowRecordReader;
import org.apache.pinot.segment.spi.IndexSegment;
import org.apache.pinot.segment.spi.SegmentContext;
import org.apache.pinot.segment.spi.creator.SegmentGeneratorConfig;
import org.apache.pinot.spi.config.table.TableConfig;
import org.apache.pinot.spi.config.table.TableType;
import org.apache.pinot.spi.data.Schema;
import org.apache.pinot.spi.data.readers.GenericRow;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.utils.JsonUtils;
import org.apache.pinot.spi.utils.builder.TableConfigBuilder;

/** Pinot's own ingestion and query engine, over one table. Only the list of segments, which Helix would keep, is ours. */
final class SegmentServer {
  private final Schema schema;
  private final TableConfig config;
  private final Map<String, SegmentDataManager> segments = new HashMap<>();

  private SegmentServer(Schema schema) {
    this.schema = schema;
    config = new TableConfigBuilder(TableType.OFFLINE).setTableName(schema.getSchemaName()).setNullHandlingEnabled(true).build();
  }

  /** Builds the order's segments in its directory, and returns the gRPC port. */
  static int listen(JsonNode order) throws Exception {
    SegmentServer server = new SegmentServer(Schema.fromString(order.get("schema").asText()));
    for (var segment : order.get("segments").properties()) {
      server.ingest(new File(order.get("directory").asText()), segment.getKey(), JsonUtils.stringToJsonNode(segment.getValue().asText()));
    }
    TableDataManager table = implement(TableDataManager.class, (self, method, args) -> server.answer(method.getName(), args));
    InstanceDataManager instance = implement(InstanceDataManager.class,
        (self, method, args) -> method.getName().equals("getInstanceId") ? "interop" : server.config.getTableName().equals(args[0]) ? table : null);
    ServerQueryExecutorV1Impl engine = new ServerQueryExecutorV1Impl();
    engine.init(new PinotConfiguration(), instance, ServerMetrics.get());
    return CountingServer.listen(engine);
  }

  private void ingest(File directory, String name, JsonNode records) throws Exception {
    List<GenericRow> rows = new ArrayList<>();
    for (JsonNode record : records) {
      GenericRow row = new GenericRow();
      JsonUtils.jsonNodeToMap(record).forEach((column, value) -> row.putValue(column, value instanceof List<?> list ? list.toArray() : value));
      rows.add(row);
    }
    SegmentGeneratorConfig generator = new SegmentGeneratorConfig(config, schema);
    generator.setOutDir(directory.getPath());
    generator.setSegmentName(name);
    SegmentIndexCreationDriverImpl driver = new SegmentIndexCreationDriverImpl();
    driver.init(generator, new GenericRowRecordReader(rows));
    driver.build();
    segments.put(name, new ImmutableSegmentDataManager(ImmutableSegmentLoader.load(new File(directory, name), new IndexLoadingConfig(config, schema))));
  }

  /** Acts as a TableDataManager, in the calls that the engine makes. */
  @SuppressWarnings("unchecked")
  private Object answer(String method, Object[] args) {
    return switch (method) {
      case "acquireSegments" -> acquire((List<String>) args[0], (List<String>) args[2]);
      case "getSegmentContexts" -> new ArrayList<>(((List<IndexSegment>) args[0]).stream().map(SegmentContext::new).toList());
      case "getCachedTableConfigAndSchema" -> Pair.of(config, schema);
      case "isUpsertEnabled", "isSegmentDeletedRecently" -> false;
      case "releaseSegment", "getTableUpsertMetadataManager" -> null;
      default -> throw new UnsupportedOperationException(method);
    };
  }

  private List<SegmentDataManager> acquire(List<String> names, List<String> missing) {
    List<SegmentDataManager> found = new ArrayList<>();
    for (String name : names) {
      if (segments.containsKey(name)) {
        found.add(segments.get(name));
      } else {
        missing.add(name);
      }
    }
    return found;
  }

  private static <T> T implement(Class<T> type, InvocationHandler handler) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
