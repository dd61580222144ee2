//! Which function answers each call.

use onto_proto::v1::access_service_server::AccessService;
use onto_proto::v1::data_service_server::DataService;
use onto_proto::v1::schema_service_server::SchemaService;
use onto_proto::v1::transform_service_server::TransformService;
use onto_proto::v1::world_manager_service_server::WorldManagerService;
use onto_proto::v1::*;
use tonic::{Request, Streaming};

use super::call::streamed;
use super::{Api, Pieces, Reply};
use super::{
    access, branches, counterfactuals, history, hold, merges, reads, transaction, transforms, watch, worlds, writes,
};

/// A `unary` call names the method of [`Api`] that runs its handler. The handler of a `stream` runs to its end on a
/// blocking thread; that of a `session` is asynchronous, and finds its own workers.
macro_rules! serve {
    ($service:ident {
        unary { $($unary:ident($input:ty) -> $output:ty = $runner:ident $handler:path;)* }
        $(stream { $($stream:ident($stream_input:ty) -> $stream_type:ident<$piece:ty> = $sender:path;)* })?
        $(session { $($session:ident($session_input:ty) -> $session_type:ident<$event:ty> = $opener:path;)* })?
    }) => {
        #[tonic::async_trait]
        impl $service for Api {
            $(async fn $unary(&self, request: Request<$input>) -> Reply<$output> {
                self.$runner(request, $handler).await
            })*
            $($(
                type $stream_type = Pieces<$piece>;
                async fn $stream(&self, request: Request<$stream_input>) -> Reply<Pieces<$piece>> {
                    self.stream(request, $sender).await
                }
            )*)?
            $($(
                type $session_type = Pieces<$event>;
                async fn $session(&self, request: Request<$session_input>) -> Reply<Pieces<$event>> {
                    let caller = self.caller(&request)?;
                    streamed($opener(self.clone(), caller, request.into_inner()).await)
                }
            )*)?
        }
    };
}

serve!(WorldManagerService {
    unary {
        create_world(CreateWorldRequest) -> World = run worlds::create;
        get_world(GetWorldRequest) -> World = run worlds::get;
        list_worlds(ListWorldsRequest) -> ListWorldsResponse = run worlds::list;
        update_world(UpdateWorldRequest) -> World = run worlds::update;
        suspend_world(SuspendWorldRequest) -> World = run worlds::suspend;
        resume_world(ResumeWorldRequest) -> World = run worlds::resume;
        delete_world(DeleteWorldRequest) -> () = run worlds::delete;
        get_quota(GetQuotaRequest) -> Quota = run worlds::quota;
        set_quota(SetQuotaRequest) -> Quota = run worlds::set_quota;
        set_world_limit(SetWorldLimitRequest) -> () = run worlds::set_limit;
        collect_garbage(CollectGarbageRequest) -> GcReport = run worlds::collect_garbage;
        verify_world(VerifyWorldRequest) -> VerifyReport = run worlds::verify;

        create_branch(CreateBranchRequest) -> Branch = run branches::create;
        get_branch(GetBranchRequest) -> Branch = run branches::get;
        list_branches(ListBranchesRequest) -> ListBranchesResponse = run branches::list;
        delete_branch(DeleteBranchRequest) -> () = run branches::delete;
        compact_branch(CompactBranchRequest) -> () = run branches::compact;
        create_release(CreateReleaseRequest) -> Release = run branches::create_release;
        list_releases(ListReleasesRequest) -> ListReleasesResponse = run branches::list_releases;
        delete_release(DeleteReleaseRequest) -> () = run branches::delete_release;

        get_commit(GetCommitRequest) -> Commit = run history::commit;
        get_commit_log(GetCommitLogRequest) -> GetCommitLogResponse = run history::log;
        get_ref_log(GetRefLogRequest) -> GetRefLogResponse = run history::ref_log;
        diff_branches(DiffBranchesRequest) -> DiffSummary = run history::diff;

        merge_branch(MergeBranchRequest) -> MergeOutcome = run merges::merge;
        revert_commit(RevertCommitRequest) -> MergeOutcome = run merges::revert;
        cherry_pick_commit(CherryPickCommitRequest) -> MergeOutcome = run merges::cherry_pick;
        restore_branch(RestoreBranchRequest) -> WriteResult = run writes::restore;

        create_counterfactual_branch(CreateCounterfactualBranchRequest) -> CounterfactualBranch
            = run counterfactuals::create;
        get_counterfactual_branch(GetCounterfactualBranchRequest) -> CounterfactualBranch = run counterfactuals::get;
        list_counterfactual_branches(ListCounterfactualBranchesRequest) -> ListCounterfactualBranchesResponse
            = run counterfactuals::list;
        compare_counterfactual_branches(CompareCounterfactualBranchesRequest) -> CompareCounterfactualBranchesResponse
            = query counterfactuals::compare;
        apply_counterfactual_branch(ApplyCounterfactualBranchRequest) -> ApplyCounterfactualBranchResponse
            = run counterfactuals::apply;
        discard_counterfactual_branch(DiscardCounterfactualBranchRequest) -> () = run counterfactuals::discard;
    }
    stream {
        get_diff_cells(GetDiffCellsRequest) -> GetDiffCellsStream<Table> = history::cells;
        query_at_timestamp(QueryAtTimestampRequest) -> QueryAtTimestampStream<QueryAtTimestampResponse>
            = history::query_at_timestamp;
    }
    session {
        watch_branch(WatchBranchRequest) -> WatchBranchStream<Commit> = watch::open;
    }
});

serve!(SchemaService {
    unary {
        get_schema(GetSchemaRequest) -> GetSchemaResponse = run reads::schema;
        apply_schema(ApplySchemaRequest) -> WriteResult = run writes::apply_schema;
    }
});

serve!(DataService {
    unary {
        get_entity(GetEntityRequest) -> GetEntityResponse = run reads::get;
        count_entities(CountEntitiesRequest) -> CountEntitiesResponse = run reads::count;
        contains_keys(ContainsKeysRequest) -> ContainsKeysResponse = run reads::contains;
        get_entity_history(GetEntityHistoryRequest) -> GetEntityHistoryResponse = run history::of_entity;
        write(WriteRequest) -> WriteResult = query writes::write;
    }
    stream {
        scan(ScanRequest) -> ScanStream<Table> = reads::scan;
        query(QueryRequest) -> QueryStream<Table> = reads::query;
        evaluate_metric(EvaluateMetricRequest) -> EvaluateMetricStream<Table> = reads::metric;
    }
    session {
        execute(ExecuteRequest) -> ExecuteStream<ExecuteResponse> = writes::execute;
        hold_states(HoldStatesRequest) -> HoldStatesStream<GetSchemaResponse> = hold::open;
        transact(Streaming<TransactRequest>) -> TransactStream<TransactResponse> = transaction::open;
    }
});

serve!(AccessService {
    unary {
        who_am_i(WhoAmIRequest) -> Principal = run access::who_am_i;
        create_token(CreateTokenRequest) -> CreateTokenResponse = run access::create_token;
        list_tokens(ListTokensRequest) -> ListTokensResponse = run access::list_tokens;
        revoke_token(RevokeTokenRequest) -> () = run access::revoke_token;
    }
});

serve!(TransformService {
    unary {
        list_transforms(ListTransformsRequest) -> ListTransformsResponse = query transforms::list;
        run_transforms(RunTransformsRequest) -> RunTransformsResponse = run transforms::run;
        get_transform_status(GetTransformStatusRequest) -> GetTransformStatusResponse = query transforms::status;
        get_transform_graph(GetTransformGraphRequest) -> TransformGraph = query transforms::graph;
        list_runs(ListRunsRequest) -> ListRunsResponse = run transforms::runs;
        get_run(GetRunRequest) -> Run = run transforms::run_record;
        read_object(ReadObjectRequest) -> ReadObjectResponse = run transforms::read_object;
    }
    session {
        compute_on_client(Streaming<ComputeRequest>) -> ComputeOnClientStream<ComputeResponse> = transforms::compute::start;
    }
});
