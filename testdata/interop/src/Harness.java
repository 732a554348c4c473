import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.apache.pinot.common.datatable.DataTableFactory;

/** Puts Pinot's classes at a Go test's disposal: a JSON order per input line, a JSON reply per output line. */
public final class Harness {
  public static void main(String[] args) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err); // Pinot's logs must not mix with the replies
    ObjectMapper json = new ObjectMapper();
    Broker broker = new Broker();
    BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = orders.readLine()) != null; ) {
      Map<String, ?> reply;
      try {
        reply = obey(broker, json.readTree(line));
      } catch (Exception | AssertionError e) {
        e.printStackTrace();
        reply = Map.of("failure", e.toString());
      }
      replies.writeBytes(json.writeValueAsBytes(reply));
      replies.println();
    }
    System.exit(0); // Netty's threads would keep the process alive
  }

  private static Map<String, ?> obey(Broker broker, JsonNode order) throws Exception {
    String verb = order.path("verb").asText();
    switch (verb) {
      case "read":
        return Map.of("tables", List.of(Tables.describe(DataTableFactory.getDataTable(order.get("table").binaryValue()))));
      case "route":
        return Map.of("tables", broker.route(order));
      case "reduce":
        return Map.of("tables", List.of(broker.reduce(order)));
      case "submit":
        return Map.of("tables", Broker.submit(order));
      case "serve":
        return Map.of("port", CountingServer.listen(new CountingServer()));
      case "host":
        return Map.of("port", SegmentServer.listen(order));
      default:
        throw new IllegalArgumentException("unknown verb " + verb);
    }
  }
}
