import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import org.apache.pinot.common.config.GrpcConfig;
import org.apache.pinot.common.metrics.ServerMetrics;
import org.apache.pinot.common.utils.DataSchema;
import org.apache.pinot.common.utils.DataSchema.ColumnDataType;
import org.apache.pinot.core.data.manager.InstanceDataManager;
import org.apache.pinot.core.operator.blocks.InstanceResponseBlock;
import org.apache.pinot.core.operator.blocks.results.SelectionResultsBlock;
import org.apache.pinot.core.query.executor.QueryExecutor;
import org.apache.pinot.core.query.executor.ResultsBlockStreamer;
import org.apache.pinot.core.query.request.ServerQueryRequest;
import org.apache.pinot.core.query.request.context.QueryContext;
import org.apache.pinot.core.transport.grpc.GrpcQueryServer;
import org.apache.pinot.server.access.AllowAllAccessFactory;
import org.apache.pinot.spi.accounting.ThreadAccountantUtils;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.exception.QueryErrorCode;
import org.apache.pinot.spi.utils.JsonUtils;

/**
 * Pinot's gRPC server over an engine that counts up to the query's limit, with every seventh name
 * null. A table named busy is refused, and one named options shows the options that arrived.
 */
final class CountingServer implements QueryExecutor {
  private static final int BLOCK_ROWS = 10_000;
  private static final DataSchema SCHEMA =
      new DataSchema(new String[] {"id", "name"}, new ColumnDataType[] {ColumnDataType.LONG, ColumnDataType.STRING});

  /** Returns the port. The service gets a listener of ours, since its own would not keep to loopback. */
  static int listen(QueryExecutor engine) throws IOException {
    GrpcQueryServer service = new GrpcQueryServer("interop", 0, new GrpcConfig(Map.of()), null, engine,
        new AllowAllAccessFactory().create(), ThreadAccountantUtils.getNoOpAccountant());
    return NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", 0)).addService(service).build().start().getPort();
  }

  @Override
  public InstanceResponseBlock execute(ServerQueryRequest request, ExecutorService workers, ResultsBlockStreamer streamer) {
    QueryContext query = request.getQueryContext();
    InstanceResponseBlock last = new InstanceResponseBlock();
    if (request.getTableNameWithType().startsWith("busy")) {
      last.addException(QueryErrorCode.SERVER_OUT_OF_CAPACITY, "no room");
      return last;
    }
    if (request.isEnableStreaming()) {
      for (int from = 0; from < query.getLimit(); from += BLOCK_ROWS) {
        try {
          streamer.send(count(query, from, Math.min(from + BLOCK_ROWS, query.getLimit())));
        } catch (Exception e) {
          throw new IllegalStateException(e);
        }
      }
    } else {
      last = new InstanceResponseBlock(count(query, 0, query.getLimit()));
    }
    String echo = request.getRequestId() + " " + request.getSegmentsToQuery();
    if (request.getTableNameWithType().startsWith("options")) {
      echo = JsonUtils.objectToJsonNode(query.getQueryOptions()).toString();
    }
    last.addMetadata("table", echo);
    return last;
  }

  private static SelectionResultsBlock count(QueryContext query, long from, long to) {
    List<Object[]> rows = new ArrayList<>();
    for (long id = from; id < to; id++) {
      rows.add(new Object[] {id, id % 7 == 0 ? null : "größe " + id});
    }
    return new SelectionResultsBlock(SCHEMA, rows, query);
  }

  @Override
  public void init(PinotConfiguration config, InstanceDataManager data, ServerMetrics metrics) {}

  @Override
  public InstanceDataManager getInstanceDataManager() {
    return null;
  }

  @Override
  public void start() {}

  @Override
  public void shutDown() {}
}
