import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.helix.model.InstanceConfig;
import org.apache.pinot.common.datatable.DataTable;
import org.apache.pinot.common.datatable.DataTableFactory;
import org.apache.pinot.common.metrics.BrokerMetrics;
import org.apache.pinot.common.proto.Server;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.common.response.broker.BrokerResponseNative;
import org.apache.pinot.common.utils.grpc.ServerGrpcQueryClient;
import org.apache.pinot.common.utils.grpc.ServerGrpcRequestBuilder;
import org.apache.pinot.core.query.reduce.BrokerReduceService;
import org.apache.pinot.core.routing.SegmentsToQuery;
import org.apache.pinot.core.transport.AsyncQueryResponse;
import org.apache.pinot.core.transport.QueryRouter;
import org.apache.pinot.core.transport.ServerInstance;
import org.apache.pinot.core.transport.ServerRoutingInstance;
import org.apache.pinot.core.transport.server.routing.stats.ServerRoutingStatsManager;
import org.apache.pinot.spi.accounting.ThreadAccountantUtils;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.query.QueryThreadContext;
import org.apache.pinot.sql.parsers.CalciteSqlCompiler;

/** The parts of a Pinot broker that talk to servers. */
final class Broker {
  private static final String HOST = "127.0.0.1";
  private static final long TIMEOUT_MS = 60_000;
  private static final List<String> SEGMENTS = List.of("segment_0");

  private final QueryRouter router = new QueryRouter("interop", null, null,
      new ServerRoutingStatsManager(new PinotConfiguration(), BrokerMetrics.get()), ThreadAccountantUtils.getNoOpAccountant());
  private final BrokerReduceService reducer = new BrokerReduceService(new PinotConfiguration());
  private long lastId = 1L << 40;

  /** Pipelines every query of the order on one TCP connection, and describes the answers in the same order. */
  List<Object> route(JsonNode order) throws Exception {
    List<AsyncQueryResponse> pending = new ArrayList<>();
    for (JsonNode sql : order.get("sql")) {
      pending.add(send(order, CalciteSqlCompiler.compileToBrokerRequest(sql.asText())));
    }
    List<Object> tables = new ArrayList<>();
    for (AsyncQueryResponse response : pending) {
      tables.add(Tables.describe(await(response).values().iterator().next()));
    }
    return tables;
  }

  /** Describes the result that a broker would give its user. */
  Map<String, Object> reduce(JsonNode order) throws Exception {
    BrokerRequest request = CalciteSqlCompiler.compileToBrokerRequest(order.get("sql").get(0).asText());
    BrokerResponseNative response;
    try (QueryThreadContext ignored = QueryThreadContext.openForSseTest()) {
      response = reducer.reduceOnDataTable(request, request, await(send(order, request)), TIMEOUT_MS, BrokerMetrics.get());
    }
    Map<Integer, String> exceptions = new HashMap<>();
    response.getExceptions().forEach(e -> exceptions.put(e.getErrorCode(), e.getMessage()));
    if (response.getResultTable() == null) {
      return Map.of("exceptions", exceptions);
    }
    List<String[]> rows = new ArrayList<>();
    for (Object[] values : response.getResultTable().getRows()) {
      String[] row = new String[values.length];
      for (int i = 0; i < row.length; i++) {
        row[i] = values[i] == null ? null : Tables.text(values[i]);
      }
      rows.add(row);
    }
    return Map.of("exceptions", exceptions, "columns", Tables.columns(response.getResultTable().getDataSchema()), "rows", rows);
  }

  private AsyncQueryResponse send(JsonNode order, BrokerRequest request) {
    ServerInstance server = new ServerInstance(new InstanceConfig("Server_" + HOST + "_" + order.get("port").asInt()));
    return router.submitQuery(++lastId, "table", request, Map.of(server, new SegmentsToQuery(SEGMENTS, List.of())), null, null, TIMEOUT_MS);
  }

  private static Map<ServerRoutingInstance, DataTable> await(AsyncQueryResponse response) throws Exception {
    Map<ServerRoutingInstance, DataTable> tables = new HashMap<>();
    for (var answer : response.getFinalResponses().entrySet()) {
      if (answer.getValue().getDataTable() == null) {
        throw new IOException("no answer: " + response.getStatus(), response.getException());
      }
      tables.put(answer.getKey(), answer.getValue().getDataTable());
    }
    return tables;
  }

  /** Makes one gRPC call, and describes each of its messages. */
  static List<Object> submit(JsonNode order) throws IOException {
    String sql = order.get("sql").get(0).asText();
    ServerGrpcRequestBuilder request = new ServerGrpcRequestBuilder().setRequestId(7).setBrokerId("interop")
        .setSegments(SEGMENTS).setEnableStreaming(order.path("stream").asBoolean());
    if (order.path("asText").asBoolean()) {
      request.setSql(sql);
    } else {
      request.setBrokerRequest(CalciteSqlCompiler.compileToBrokerRequest(sql));
    }
    List<Object> tables = new ArrayList<>();
    try (ServerGrpcQueryClient client = new ServerGrpcQueryClient(HOST, order.get("port").asInt())) {
      for (Iterator<Server.ServerResponse> responses = client.submit(request.build()); responses.hasNext(); ) {
        Server.ServerResponse response = responses.next();
        Map<String, Object> table = Tables.describe(DataTableFactory.getDataTable(response.getPayload().asReadOnlyByteBuffer()));
        table.put("responseType", response.getMetadataOrThrow("responseType"));
        tables.add(table);
      }
    }
    return tables;
  }
}
