Fixpoint joined (join : R -> R -> R) (none : R) (f : R -> R) (first : R) (count : nat) : R :=
  match count with O => none | S n => join (joined join none f first n) (f (first + INR n)) end.

(* The values of f at the integers from a to b, joined. *)
Definition total (join : R -> R -> R) (none : R) (f : R -> R) (a b : R) : R :=
  joined join none f (ceiling a) (Z.to_nat (Int_part (b - ceiling a + 1))).

Definition sum := total Rplus 0.

Definition product := total Rmult 1.

Lemma ceiling_integer a : integer (ceiling a).
Proof. unfold ceiling, floor; rewrite <- opp_IZR; apply integer_IZR. Qed.

Lemma ceiling_bounds a : a <= ceiling a < a + 1.
Proof. unfold ceiling; generalize (floor_bounds (- a)); lra. Qed.

Lemma ceiling_least {a k} : integer k -> a <= k -> ceiling a <= k.
Proof. intros K L; generalize (ceiling_bounds a) (integer_gap _ (sub_integer (ceiling_integer a) K)); lra. Qed.

Lemma ceiling_whole {a} : integer a -> ceiling a = a.
Proof. intro A; generalize (ceiling_least A (Rle_refl a)) (ceiling_bounds a); lra. Qed.

Lemma total_count join none f a b n :
  INR n <= b - ceiling a + 1 < INR n + 1 -> total join none f a b = joined join none f (ceiling a) n.
Proof.
  rewrite INR_IZR_INZ; intro H; apply floor_between, eq_IZR in H; unfold total; now rewrite H, Nat2Z.id.
Qed.

Lemma total_member a b n :
  (n < Z.to_nat (Int_part (b - ceiling a + 1)))%nat ->
  integer (ceiling a + INR n) /\ a <= ceiling a + INR n /\ ceiling a + INR n <= b.
Proof.
  intro H; split; [ apply add_integer; [ apply ceiling_integer | apply integer_INR ] | ].
  assert (L : (Z.of_nat n + 1 <= Int_part (b - ceiling a + 1))%Z) by lia.
  apply IZR_le in L; rewrite plus_IZR, <- INR_IZR_INZ in L.
  generalize (ceiling_bounds a) (pos_INR n) (base_Int_part (b - ceiling a + 1)); lra.
Qed.

Lemma total_related (P : R -> R -> Prop) join none f g a b : P none none ->
  (forall k s t, integer k /\ a <= k /\ k <= b -> P s t -> P (join s (f k)) (join t (g k))) ->
  P (total join none f a b) (total join none g a b).
Proof.
  intros N S; unfold total; generalize (total_member a b).
  induction (Z.to_nat (Int_part (b - ceiling a + 1))) as [ | n IH]; intro M; [ easy | ].
  apply S; [ apply M; lia | apply IH; intros; apply M; lia ].
Qed.

Lemma total_keeps (P : R -> Prop) join none f a b : P none -> (forall s t, P s -> P t -> P (join s t)) ->
  (forall k, integer k /\ a <= k /\ k <= b -> P (f k)) -> P (total join none f a b).
Proof. intros; apply (total_related (fun s _ => P s) join none f f); auto. Qed.

Lemma total_same join none f g a b a' b' : a = a' -> b = b' ->
  (forall k, integer k /\ a' <= k /\ k <= b' -> f k = g k) -> total join none f a b = total join none g a' b'.
Proof. intros -> -> H; apply total_related; auto; intros k s t K ->; now rewrite H. Qed.

Lemma total_neutral join none a b : join none none = none -> total join none (fun _ => none) a b = none.
Proof. intro H; apply (total_keeps (fun s => s = none)); auto; now intros s t -> ->. Qed.

Lemma total_limits join none f a b a' b' : a = a' /\ b = b' -> total join none f a b = total join none f a' b'.
Proof. now intros [-> ->]. Qed.

Lemma total_empty join none f a b : b < a -> total join none f a b = none.
Proof. intro H; apply (total_related (fun s _ => s = none) join none f f); auto; intros; lra. Qed.

Lemma total_last join none f a b :
  integer b /\ a <= b -> total join none f a b = join (total join none f a (b - 1)) (f b).
Proof.
  intros [B L]; pose proof (ceiling_least B L).
  destruct (natural_witness (sub_integer B (ceiling_integer a))) as [n N]; [ lra | ].
  rewrite (total_count _ _ _ _ _ (S n)), (total_count _ _ _ _ _ n) by (rewrite ?S_INR; lra).
  simpl; do 2 f_equal; lra.
Qed.

Lemma total_next {join none f a c s} b : total join none f a c = s -> integer b -> a <= b /\ c = b - 1 ->
  total join none f a b = join s (f b).
Proof. intros <- B [L ->]; now apply total_last. Qed.

Lemma total_first join none f a b : (forall x, join none x = join x none) ->
  (forall x y z, join (join x y) z = join x (join y z)) ->
  integer a /\ a <= b -> total join none f a b = join (f a) (total join none f (a + 1) b).
Proof.
  intros N J [A L]; pose proof (ceiling_whole A) as C.
  pose proof (ceiling_whole (add_integer A (integer_IZR 1))) as D.
  destruct (natural_witness (floor_integer (b - a))) as [n E]; [ apply floor_nonneg; lra | ].
  pose proof (floor_bounds (b - a)).
  rewrite (total_count _ _ _ _ _ (S n)), (total_count _ _ _ _ _ n), C, D by (rewrite ?S_INR; lra).
  clear E; induction n; [ simpl; now rewrite Rplus_0_r | ].
  change (joined join none f a (S (S n))) with (join (joined join none f a (S n)) (f (a + INR (S n)))).
  rewrite IHn, J, S_INR; simpl; do 3 f_equal; ring.
Qed.

Lemma sum_nonneg f a b : (forall k, integer k /\ a <= k /\ k <= b -> 0 <= f k) -> 0 <= sum f a b.
Proof. apply (total_keeps (Rle 0)); intros; lra. Qed.

Lemma sum_pos f a b : integer b -> a <= b -> (forall k, integer k /\ a <= k /\ k <= b -> 0 < f k) -> 0 < sum f a b.
Proof.
  intros B L H; unfold sum; rewrite total_last by easy; apply add_pos_right; [ | apply H; intuition lra ].
  apply sum_nonneg; intros; apply weakly, H; intuition lra.
Qed.

Lemma product_nonneg f a b : (forall k, integer k /\ a <= k /\ k <= b -> 0 <= f k) -> 0 <= product f a b.
Proof. apply (total_keeps (Rle 0)); intros; nra. Qed.

Lemma product_pos f a b : (forall k, integer k /\ a <= k /\ k <= b -> 0 < f k) -> 0 < product f a b.
Proof. apply (total_keeps (Rlt 0)); intros; nra. Qed.

Lemma sum_integer f a b : (forall k, integer k /\ a <= k /\ k <= b -> integer (f k)) -> integer (sum f a b).
Proof. apply (total_keeps integer); [ apply integer_IZR | exact (@add_integer) ]. Qed.

Lemma product_integer f a b : (forall k, integer k /\ a <= k /\ k <= b -> integer (f k)) -> integer (product f a b).
Proof. apply (total_keeps integer); [ apply integer_IZR | exact (@mul_integer) ]. Qed.

Definition proper (a b : R) : Prop := integer a /\ integer b /\ 0 <= b - a + 1.

Lemma along_range (P : R -> Prop) {a b} : proper a b -> P (a - 1) ->
  (forall k, integer k /\ a <= k /\ k <= b -> P (k - 1) -> P k) -> P b.
Proof.
  intros [A [B L]] Z S.
  apply (by_induction (fun k => k <= b -> P k) (sub_integer A (integer_IZR 1))); auto; try (split; auto); try lra.
  intros k [K M] H N; apply S; [ split; [ apply (add_integer K), integer_IZR | lra ] | ].
  replace (k + 1 - 1) with k by ring; apply H; lra.
Qed.

Lemma sum_none f a : sum f a (a - 1) = 0.
Proof. apply total_empty; lra. Qed.

Lemma sum_last f {a b k} : integer k /\ a <= k /\ k <= b -> sum f a k = sum f a (k - 1) + f k.
Proof. intro; apply total_last; tauto. Qed.

Definition adds_to (f : R -> R) (a b s : R) : Prop := proper a b -> sum f a b = s.

Lemma adds_itself f a b : adds_to f a b (sum f a b).
Proof. easy. Qed.

Lemma adds_const c a b : adds_to (fun _ => c) a b (c * (b - a + 1)).
Proof. intro H; pattern b; apply (along_range _ H); [ rewrite sum_none | intros k K; rewrite (sum_last _ K) ]; lra. Qed.

Lemma adds_telescope g a b : adds_to (fun k => g k - g (k - 1)) a b (g b - g (a - 1)).
Proof. intro H; pattern b; apply (along_range _ H); [ rewrite sum_none | intros k K; rewrite (sum_last _ K) ]; lra. Qed.

Lemma adds_scaled c {f a b s} : adds_to f a b s -> adds_to (fun k => c * f k) a b (c * s).
Proof.
  intros F H; rewrite <- (F H); apply (total_related (fun s t => s = c * t)); [ | intros k u v _ -> ]; ring.
Qed.

Lemma adds_both {f g a b s t} : adds_to f a b s -> adds_to g a b t -> adds_to (fun k => f k + g k) a b (s + t).
Proof.
  intros F G H; rewrite <- (F H), <- (G H); pattern b; apply (along_range _ H);
    [ rewrite !sum_none | intros k K; rewrite !(sum_last _ K) ]; lra.
Qed.

Lemma termwise_zero {f a b s} :
  adds_to f a b s -> (forall k, integer k /\ a <= k /\ k <= b -> f k = 0) -> proper a b -> s = 0.
Proof. intros F E H; rewrite <- (F H); apply (total_keeps (fun s => s = 0)); auto; intros; lra. Qed.

Lemma termwise_nonneg {f a b s} :
  adds_to f a b s -> (forall k, integer k /\ a <= k /\ k <= b -> 0 <= f k) -> proper a b -> 0 <= s.
Proof. intros F E H; rewrite <- (F H); now apply sum_nonneg. Qed.

Lemma termwise_pos {f a b s} :
  adds_to f a b s -> (forall k, integer k /\ a <= k /\ k <= b -> 0 < f k) -> proper a b /\ 0 < b - a + 1 -> 0 < s.
Proof.
  intros F E [H L]; rewrite <- (F H); destruct H as [A [B _]]; apply sum_pos; auto.
  generalize (integer_gap _ (sub_integer A B)); lra.
Qed.

Lemma cauchy_for_sums {m f g a b u s t} : adds_to m a b u -> adds_to f a b s -> adds_to g a b t ->
  (forall k, integer k /\ a <= k /\ k <= b -> 0 <= f k /\ 0 <= g k /\ m k ^ 2 <= f k * g k) ->
  proper a b -> u ^ 2 <= s * t.
Proof.
  intros M F G E H; rewrite <- (M H), <- (F H), <- (G H).
  enough (0 <= sum f a b /\ 0 <= sum g a b /\ sum m a b ^ 2 <= sum f a b * sum g a b) by easy.
  pattern b; apply (along_range _ H); [ rewrite !sum_none; lra | intros k K; rewrite !(sum_last _ K) ].
  generalize (f k) (g k) (m k) (E k K) (sum f a (k - 1)) (sum g a (k - 1)) (sum m a (k - 1)); clear.
  intros f g m [F [G M]] s t u [S [T U]].
  assert (u ^ 2 * m ^ 2 <= s * t * (f * g)) by (apply Rmult_le_compat; nra).
  enough (2 * u * m <= s * g + t * f) by lra.
  apply Rsqr_incr_0_var; [ generalize (Rle_0_sqr (s * g - t * f)); unfold Rsqr; lra | nra ].
Qed.

Lemma product_as_exp f {a b s} : adds_to (fun k => ln (f k)) a b s ->
  (forall k, integer k /\ a <= k /\ k <= b -> 0 < f k) -> proper a b -> product f a b = exp s.
Proof.
  intros F E H; rewrite <- (F H); unfold product; pattern b; apply (along_range _ H).
  - rewrite sum_none, exp_0; apply total_empty; lra.
  - intros k K I; rewrite (sum_last _ K), total_last, I, exp_plus, exp_ln; auto; tauto.
Qed.

Lemma products_compare f g a b : (forall k, integer k /\ a <= k /\ k <= b -> 0 <= f k /\ f k <= g k) ->
  0 <= product f a b /\ product f a b <= product g a b.
Proof. intro E; apply (total_related (fun s t => 0 <= s <= t)); [ lra | intros k s t K; destruct (E k K); split; nra ]. Qed.

Lemma product_nonzero f a b : (forall k, integer k /\ a <= k /\ k <= b -> f k <> 0) -> product f a b <> 0.
Proof. apply (total_keeps (fun s => s <> 0)); [ lra | intros; now apply Rmult_integral_contrapositive ]. Qed.
