import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HexFormat;
import java.util.StringJoiner;

/**
 * Does through JDBC what jdbc_test.go asks. An order is a line of a verb, a URL and a text, with
 * tabs between. An answer is a line of JSON: the columns, the rows that arrived, and any error.
 */
public final class Ask {
  private static Connection connection;
  private static String connected;
  private static Statement held;

  private final StringJoiner columns = new StringJoiner(",", "[", "]");
  private final StringJoiner rows = new StringJoiner(",", "[", "]");

  public static void main(String[] args) throws Exception {
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var out = new PrintWriter(System.out, true, StandardCharsets.UTF_8);
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      String[] order = line.split("\t", 3);
      var answer = new Ask();
      var error = new StringBuilder();
      try {
        answer.obey(order[0], order[1], order[2]);
      } catch (SQLException | RuntimeException e) {
        for (Throwable cause = e; cause != null; cause = cause.getCause()) {
          error.append(cause).append('\n');
        }
      }
      out.println("{\"columns\":" + answer.columns + ",\"rows\":" + answer.rows + ",\"error\":" + quote(error.toString()) + "}");
    }
    System.exit(0); // the driver's threads would keep the process
  }

  private void obey(String verb, String url, String text) throws SQLException {
    if (!url.equals(connected)) {
      connection = DriverManager.getConnection(url);
      connected = url;
    }
    switch (verb) {
      case "query" -> {
        try (Statement statement = connection.createStatement()) {
          read(statement.executeQuery(text));
        }
      }
      case "prepare", "bind" -> {
        try (PreparedStatement statement = connection.prepareStatement(text)) {
          if (verb.equals("bind")) {
            statement.setLong(1, 7);
          }
          read(statement.executeQuery());
        }
      }
      case "update" -> {
        try (Statement statement = connection.createStatement()) {
          statement.executeUpdate(text);
        }
      }
      case "tables" -> read(connection.getMetaData().getTables(null, null, "%", new String[] {text}));
      case "columns" -> read(connection.getMetaData().getColumns(null, null, text, "%"));
      case "product" -> columns.add(quote(connection.getMetaData().getDatabaseProductName()));
      case "begin" -> {
        held = connection.createStatement();
        held.executeQuery(text).next();
      }
      case "cancel" -> held.cancel();
      case "close" -> held.close();
      default -> throw new IllegalArgumentException(verb);
    }
  }

  private void read(ResultSet result) throws SQLException {
    try (result) {
      int count = result.getMetaData().getColumnCount();
      for (int i = 1; i <= count; i++) {
        columns.add(quote(result.getMetaData().getColumnLabel(i)));
      }
      while (result.next()) {
        var row = new StringJoiner(",", "[", "]");
        for (int i = 1; i <= count; i++) {
          row.add(quote(spell(result.getObject(i))));
        }
        rows.add(row.toString());
      }
    }
  }

  /** As spell in oracle.py. */
  private static String spell(Object value) {
    if (value == null) {
      return "null";
    } else if (value instanceof Long n) {
      return "long " + n;
    } else if (value instanceof Double d) {
      return "double " + Double.doubleToRawLongBits(d);
    } else if (value instanceof String text) {
      return "text " + text;
    } else if (value instanceof byte[] bytes) {
      return "bytes " + HexFormat.of().formatHex(bytes);
    }
    return value.getClass().getName() + " " + value;
  }

  private static String quote(String text) {
    var quoted = new StringBuilder("\"");
    for (char c : text.toCharArray()) {
      if (c < ' ' || c == '"' || c == '\\') {
        quoted.append("\\u").append(HexFormat.of().toHexDigits(c));
      } else {
        quoted.append(c);
      }
    }
    return quoted.append('"').toString();
  }
}
