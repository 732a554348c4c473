import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import java.io.IOException;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.pinot.common.CustomObject;
import org.apache.pinot.common.datatable.DataTable;
import org.apache.pinot.common.utils.DataSchema;
import org.apache.pinot.spi.utils.BytesUtils;
import org.roaringbitmap.RoaringBitmap;

/** Reports what Pinot's reader finds in a table, with each cell as text that loses nothing. */
final class Tables {
  private static final ObjectMapper JSON = new ObjectMapper().enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS);

  static Map<String, Object> describe(DataTable table) throws IOException {
    Map<String, Object> description = new HashMap<>();
    description.put("metadata", table.getMetadata());
    description.put("exceptions", table.getExceptions());
    DataSchema schema = table.getDataSchema();
    if (schema == null) {
      return description;
    }
    String[][] rows = new String[table.getNumberOfRows()][schema.size()];
    for (int column = 0; column < schema.size(); column++) {
      RoaringBitmap nulls = table.getNullRowIds(column);
      for (int row = 0; row < rows.length; row++) {
        Object value = cell(table, row, column); // a broker reads the placeholder of a null too
        rows[row][column] = value == null || nulls != null && nulls.contains(row) ? null : text(value);
      }
    }
    description.put("columns", columns(schema));
    description.put("rows", rows);
    return description;
  }

  static List<String> columns(DataSchema schema) {
    List<String> columns = new ArrayList<>();
    for (int i = 0; i < schema.size(); i++) {
      columns.add(schema.getColumnName(i) + " " + schema.getColumnDataType(i));
    }
    return columns;
  }

  private static Object cell(DataTable table, int row, int column) {
    return switch (table.getDataSchema().getColumnDataType(column).getStoredType()) {
      case INT -> table.getInt(row, column);
      case LONG -> table.getLong(row, column);
      case FLOAT -> table.getFloat(row, column);
      case DOUBLE -> table.getDouble(row, column);
      case BIG_DECIMAL -> table.getBigDecimal(row, column);
      case STRING -> table.getString(row, column);
      case BYTES -> table.getBytes(row, column).toHexString();
      case MAP -> table.getMap(row, column);
      case OBJECT, UNKNOWN -> table.getCustomObject(row, column);
      case INT_ARRAY -> table.getIntArray(row, column);
      case LONG_ARRAY -> table.getLongArray(row, column);
      case FLOAT_ARRAY -> table.getFloatArray(row, column);
      case DOUBLE_ARRAY -> table.getDoubleArray(row, column);
      case STRING_ARRAY -> table.getStringArray(row, column);
      default -> throw new IllegalArgumentException("this release cannot read column " + column);
    };
  }

  static String text(Object value) throws IOException {
    if (value instanceof Float number) {
      return Integer.toHexString(Float.floatToRawIntBits(number));
    }
    if (value instanceof Double number) {
      return Long.toHexString(Double.doubleToRawLongBits(number));
    }
    if (value instanceof BigDecimal number) {
      return number.unscaledValue() + "/" + number.scale();
    }
    if (value instanceof Map) {
      return JSON.writeValueAsString(value);
    }
    if (value instanceof CustomObject object) {
      ByteBuffer buffer = object.getBuffer();
      byte[] payload = new byte[buffer.remaining()];
      buffer.get(payload);
      return object.getType() + "/" + BytesUtils.toHexString(payload);
    }
    if (value.getClass().isArray()) {
      StringBuilder elements = new StringBuilder();
      for (int i = 0; i < Array.getLength(value); i++) {
        elements.append('[').append(text(Array.get(value, i))).append(']');
      }
      return elements.toString();
    }
    return value.toString();
  }
}
